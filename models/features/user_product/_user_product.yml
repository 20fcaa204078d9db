# The analysts' view at the end shows these models' columns, and repeats their definitions as YAML aliases.
models:
  - name: user_product_counts
    description: One row per profile and product that the user has bought.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, product_key]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - &is_bought {name: is_bought, description: "Always 1, so that a sum counts the products bought before."}
      - &times_ordered {name: times_ordered, description: The number of the user's orders that hold the product.}
      - &days_bought {name: days_bought, description: The number of distinct days on which they bought it.}
      - &times_in_last_5_orders {name: times_in_last_5_orders, description: How many of their last 5 orders hold it.}
      - &times_in_90_days {name: times_in_90_days, description: How many of their orders of the last 90 days hold it.}
      - &orders_since_last
        name: orders_since_last
        description: Their orders after the last purchase. 0 if it is in the latest order.
      - &orders_since_second_last
        name: orders_since_second_last
        description: Their orders after the purchase before the last.
      - &orders_since_first
        name: orders_since_first
        description: Their orders from the first purchase on, that one included.
      - &days_since_last {name: days_since_last, description: The days from the last purchase to the cutoff.}
      - &days_since_second_last
        name: days_since_second_last
        description: The days from the purchase day before the last to the cutoff.
      - &days_since_first {name: days_since_first, description: The days from the first purchase to the cutoff.}
      - &last_quantity {name: last_quantity, description: The units of the last purchase.}
      - &streak_length
        name: streak_length
        description: The number of consecutive orders, up to the latest, that hold it.
      - &count_decayed_10_days
        name: count_decayed_10_days
        description: The days on which they bought it, with a half-life of 10 days.
      - &count_decayed_300_days
        name: count_decayed_300_days
        description: The days on which they bought it, with a half-life of 300 days.
      - &count_decayed_2_orders
        name: count_decayed_2_orders
        description: Their purchases, with a half-life of 2 orders.
      - &count_decayed_6_orders
        name: count_decayed_6_orders
        description: Their purchases, with a half-life of 6 orders.
      - &count_decayed_20_orders
        name: count_decayed_20_orders
        description: Their purchases, with a half-life of 20 orders.
      - &mean_relative_position
        name: mean_relative_position
        description: The mean of its position in the cart over the order's size.
      - &mean_order_size {name: mean_order_size, description: The mean number of products in their orders that hold it.}
      - &units {name: units, description: All the units that they bought.}
      - &mean_gap_days {name: mean_gap_days, description: The mean days between the days on which they bought it.}
      - &decayed_frequency
        name: decayed_frequency
        description: >-
          The days on which they bought it, with a half-life of 60 days. Without days, count_decayed_6_orders.
      - &repurchase_score
        name: repurchase_score
        description: times_in_90_days over 1 plus the weeks since the last purchase.
      - &reorder_score {name: reorder_score, description: Their repurchases over 1 plus orders_since_last.}
      - &order_share {name: order_share, description: The share of their orders that hold it.}
      - &rate_since_first
        name: rate_since_first
        description: The share of their orders that hold it, from the first purchase on.
      - &recent_order_share
        name: recent_order_share
        description: The share of their orders that hold it, with a half-life of 6 orders.
      - &week_share_30_days
        name: week_share_30_days
        description: The share of their active weeks in which they bought it, with a half-life of 30 days.
      - &week_share_150_days
        name: week_share_150_days
        description: The share of their active weeks in which they bought it, with a half-life of 150 days.
      - &trended_week_share
        name: trended_week_share
        description: week_share_150_days times the product's fast_over_slow_sales.
      - &due_ratio
        name: due_ratio
        description: days_since_last over mean_gap_days. Above 1, a repurchase is overdue.
      - &everyones_due_ratio
        name: everyones_due_ratio
        description: days_since_last over the mean gap of all the product's repeat buyers.
      - &longest_gap_ratio
        name: longest_gap_ratio
        description: days_since_last over their longest gap between two purchases.
      - &order_due_ratio
        name: order_due_ratio
        description: The orders from the last purchase to the next order, over their mean gap in orders.
      - &last_quantity_ratio {name: last_quantity_ratio, description: last_quantity over their mean units per purchase.}

  - name: user_group_affinity
    description: One row per profile and group of products that the user has bought from.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, group_key]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: group_key, description: '{{ doc("basketry", "group_key") }}'}
      - {name: distinct_products, description: The number of the group's products that the user has bought.}
      - {name: orders_since_last, description: Their orders after the last that holds a product of the group.}
      - {name: lines_per_order, description: The mean number of the group's products in their orders.}
      - {name: decayed_lines, description: The sum of decayed_frequency over the group's products.}
      - {name: line_share, description: "The group's share of their recent order lines, smoothed."}

  - name: user_product_signals
    description: One row per profile and product that the user clicked or added to a cart before the cutoff.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, product_key]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: clicks, description: The number of the user's clicks on the product.}
      - {name: days_since_click, description: The days from their last click to the cutoff.}
      - {name: carts, description: The number of times that they added it to a cart.}
      - {name: days_since_cart, description: The days from their last add to the cutoff.}
      - {name: interest, description: "Their clicks, plus 6 for each add to the cart, with a half-life of 7 days."}

  - name: user_product_features
    description: >-
      One row per user and product that they have bought, as of today, with any custom features of that grain.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, product_key]}}}]
    columns:
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: category, description: '{{ doc("basketry", "category") }}'}
      - {name: department, description: '{{ doc("basketry", "department") }}'}
      - {name: query_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - *is_bought
      - *times_ordered
      - *days_bought
      - *times_in_last_5_orders
      - *times_in_90_days
      - *orders_since_last
      - *orders_since_second_last
      - *orders_since_first
      - *days_since_last
      - *days_since_second_last
      - *days_since_first
      - *last_quantity
      - *streak_length
      - *count_decayed_10_days
      - *count_decayed_300_days
      - *count_decayed_2_orders
      - *count_decayed_6_orders
      - *count_decayed_20_orders
      - *mean_relative_position
      - *mean_order_size
      - *units
      - *mean_gap_days
      - *decayed_frequency
      - *repurchase_score
      - *reorder_score
      - *order_share
      - *rate_since_first
      - *recent_order_share
      - *week_share_30_days
      - *week_share_150_days
      - *trended_week_share
      - *due_ratio
      - *everyones_due_ratio
      - *longest_gap_ratio
      - *order_due_ratio
      - *last_quantity_ratio
      - {name: mean_position, description: The product's mean position in their carts.}
      - {name: mean_price_paid, description: The mean unit price that they paid for it.}
      - {name: usual_weekday, description: The weekday on which they most often buy it.}
      - {name: mean_hour, description: The mean hour at which they buy it.}
      - {name: longest_gap_days, description: The most days between two of their purchases.}
      - {name: reorder_rate, description: The share of their purchases of it that are repurchases.}
      - {name: latest_gap_ratio, description: days_since_last over the days between the last two purchase days.}
      - name: price_distance
        description: The absolute log ratio of the product's usual_price to the user's typical_price_paid.
      - {name: category_order_share, description: The share of their orders that hold a product of its category.}
      - {name: category_days_since_last, description: The days since they last bought from its category.}
      - {name: category_mean_gap_days, description: The mean days between their orders from its category.}
      - {name: category_due_ratio, description: category_days_since_last over category_mean_gap_days.}
      - name: category_everyones_due_ratio
        description: category_days_since_last over the mean gap of all the category's repeat buyers.
      - {name: category_loyalty, description: The share of their orders from its category that hold this product.}
      - {name: department_order_share, description: The share of their orders that hold a product of its department.}
      - {name: department_days_since_last, description: The days since they last bought from its department.}
      - {name: department_mean_gap_days, description: The mean days between their orders from its department.}
      - {name: department_due_ratio, description: department_days_since_last over department_mean_gap_days.}
      - name: department_everyones_due_ratio
        description: department_days_since_last over the mean gap of all the department's repeat buyers.
      - {name: department_loyalty, description: The share of their orders from its department that hold this product.}
      - name: orders_from_product_to_category
        description: >-
          Their orders from its last purchase to the last purchase in its category. Above 0, they have switched.
