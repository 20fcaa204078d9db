models:
  - name: association_rules
    description: >-
      One row per rule "product, so other" with a lift above 1, as of today. The highest lifts are those of rare pairs,
      so filter on buyer_count. Empty unless 3 users have each bought the same two products in one order.
    data_tests: [{basketry.grain: {arguments: {columns: [product_id, other_product_id]}}}]
    columns:
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: other_product_id, description: '{{ doc("basketry", "other_product_id") }}'}
      - {name: other_name, description: '{{ doc("basketry", "other_name") }}'}
      - {name: buyer_count, description: '{{ doc("basketry", "buyer_count") }}'}
      - {name: support, description: '{{ doc("basketry", "support") }}'}
      - {name: confidence, description: '{{ doc("basketry", "confidence") }}'}
      - {name: lift, description: '{{ doc("basketry", "lift") }}'}
      - {name: baskets, description: The number of orders that hold both products.}

  - name: covisitation_pairs
    description: >-
      One row per kind of co-visitation, product and neighbour, as of today. Empty unless the task session is active, or
      next_period with `neighbours` in training.extras, and 3 users share a pair.
    data_tests: [{basketry.grain: {arguments: {columns: [kind, product_id, other_product_id]}}}]
    columns:
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: other_product_id, description: '{{ doc("basketry", "other_product_id") }}'}
      - {name: other_name, description: '{{ doc("basketry", "other_name") }}'}
      - {name: buyer_count, description: '{{ doc("basketry", "buyer_count") }}'}
      - name: kind
        description: >-
          How a pair is weighted: click, buy, buy_to_buy, forward, next_step, near_in_steps, near_in_time or
          recent_purchases.
      - name: weight
        description: The summed weight of the visits that hold both products or, for recent_purchases, their cosine.

  - name: markov_transitions
    description: >-
      One row per product and each of those most often added to the cart straight after it, as of today. Empty unless
      the events have cart positions (the column `position`), and 3 users share a transition.
    data_tests: [{basketry.grain: {arguments: {columns: [product_id, next_product_id]}}}]
    columns:
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: next_product_id, description: '{{ doc("basketry", "other_product_id") }}'}
      - {name: next_name, description: '{{ doc("basketry", "other_name") }}'}
      - {name: buyer_count, description: '{{ doc("basketry", "buyer_count") }}'}
      - {name: transitions, description: The number of orders in which the second product directly follows the first.}
      - name: probability
        description: The pair's share of the transitions from the first product to its 100 most frequent successors.
