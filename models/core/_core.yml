models:
  - name: catalogue
    description: One row per product in the products file or the events.
    data_tests: [{basketry.grain: {arguments: {columns: [product_key]}}}]
    columns:
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: category, description: '{{ doc("basketry", "category") }}'}
      - {name: department, description: '{{ doc("basketry", "department") }}'}
      - {name: variant_group, description: '{{ doc("basketry", "variant_group") }}'}
      - {name: image, description: '{{ doc("basketry", "image") }}'}
      - {name: price, description: '{{ doc("basketry", "list_price") }}'}
      - {name: cost, description: '{{ doc("basketry", "cost") }}'}
      - {name: is_available, description: '{{ doc("basketry", "is_available") }}'}
      - {name: product_hash, description: "A hash of product_id, for sampling that is independent of row order."}
      - {name: is_blocked, description: "Whether the recipe blocks the product, its category or its department."}
      - name: variant_key
        description: The lowest product_key of the variant group, or the product's own without one.
      - {name: category_key, description: The lowest product_key of the category.}

  - name: plan
    description: >-
      One row: the parameters that all tasks share, derived from the size of the data or taken from the saved rankers.
    columns:
      - {name: users, description: "The number of users, without guests."}
      - {name: visitors, description: The number of users and guests.}
      - {name: events, description: The number of events.}
      - {name: first_day, description: "The day of the first event, counted from 1970."}
      - {name: period_days, description: "The length of a period, which is the distance between two snapshots."}
      - {name: has_live_orders, description: "Whether the live input announces orders, and so not carts or sessions."}
      - name: user_groups
        description: >-
          For undated orders, the number of hashed groups of users. A period holds one order of each user of one group.
      - {name: min_pair_baskets, description: The fewest orders in which a pair of products must occur to be counted.}
      - {name: paired_periods, description: The number of recent periods in which co-visits are counted.}
      - name: knows_gap
        description: Whether live orders give the days since the previous order, so that a feature may use them.
      - name: knows_hour
        description: Whether live orders give their weekday and hour, so that a feature may use them.
      - name: knows_order
        description: Whether the events and live carts give the sequence in which products were added.
      - {name: uses_signals, description: Whether `history` includes clicks and adds to the cart.}
      - {name: last_sampled_user, description: The highest user_key that the estimates from a sample of users read.}

  - name: attribute_slots
    description: >-
      One row per product or user attribute that becomes a feature. Empty unless the products or users file has a
      further column whose values repeat.
    data_tests: [{basketry.grain: {arguments: {columns: [slot]}}}]
    columns:
      - {name: owner, description: product or user.}
      - {name: slot, description: "The name by which features refer to the attribute, such as attribute_1."}
      - {name: attribute, description: '{{ doc("basketry", "attribute") }}'}

  - name: product_groups
    description: >-
      One row per product and kind of group that it is in. Empty unless products have a category, department, variant
      group or attribute.
    data_tests: [{basketry.grain: {arguments: {columns: [product_key, slot]}}}]
    columns:
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: group_key, description: '{{ doc("basketry", "group_key") }}'}
      - name: slot
        description: >-
          The kind of group: category, department, variant_group or a slot of `attribute_slots`.
      - {name: value, description: The group's name.}
