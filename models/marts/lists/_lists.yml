models:
  - name: recommendations
    description: >-
      One row per task, user (or open cart, or session), list and rank. Empty if the only tasks are cart or session and
      there is no live input.
    data_tests: [{basketry.grain: {arguments: {columns: [task, user_id, order_id, session_id, list, rank]}}}]
    columns:
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: order_id, description: '{{ doc("basketry", "order_id") }}'}
      - {name: session_id, description: '{{ doc("basketry", "session_id") }}'}
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: reason_code, description: '{{ doc("basketry", "reason_code") }}'}
      - name: rank
        description: 1 for the first product of the list. In the list reorder, a row without a product means "None".
      - {name: score, description: "The strategy's score, before campaign rules. It compares products within one list only."}
      - {name: probability, description: "The calibrated probability of a purchase, where the strategy gives one."}
      - {name: reason, description: "Why the product is suggested, as a sentence for the user."}
      - {name: reason_parameters, description: "The values of the template's parameters, as a JSON object."}
      - {name: usual_quantity, description: "The user's median quantity in an order. Null for a product never bought."}

  - name: related_products
    description: >-
      One row per product, relation and each of its 10 closest eligible products. Empty unless products have names or
      3 users share a pair of products.
    data_tests: [{basketry.grain: {arguments: {columns: [product_id, relation, rank]}}}]
    columns:
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: related_product_id, description: '{{ doc("basketry", "other_product_id") }}'}
      - {name: related_name, description: '{{ doc("basketry", "other_name") }}'}
      - {name: support, description: '{{ doc("basketry", "support") }}'}
      - {name: confidence, description: '{{ doc("basketry", "confidence") }}'}
      - {name: lift, description: '{{ doc("basketry", "lift") }}'}
      - {name: buyer_count, description: '{{ doc("basketry", "buyer_count") }}'}
      - {name: relation, description: "bought_together, added_next, substitute, viewed_together or similar."}
      - {name: rank, description: 1 for the closest product.}
      - {name: score, description: The strength of the relation. It compares products within one relation only.}

  - name: published_strategies
    description: >-
      One row per task and list: the strategy that won on validation or that the recipe pins, or the baseline before
      training.
    data_tests: [{basketry.grain: {arguments: {columns: [task, list]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: threshold, description: "For a set, the probability threshold from validation or the recipe."}

  - name: experiment_groups
    description: >-
      One row per live user, cart or session. Empty if the only tasks are cart or session and there is no live input.
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: order_id, description: '{{ doc("basketry", "order_id") }}'}
      - {name: session_id, description: '{{ doc("basketry", "session_id") }}'}
      - {name: is_control, description: '{{ doc("basketry", "is_control") }}'}

  - name: reason_templates
    description: One row per kind of reason, with its text.
    data_tests: [{basketry.grain: {arguments: {columns: [reason_code]}}}]
    columns:
      - {name: reason_code, description: '{{ doc("basketry", "reason_code") }}'}
      - {name: first_name, description: "The name of the template's first parameter, if any."}
      - {name: second_name, description: "The name of its second parameter, if any."}
      - {name: template, description: "The text, with parameters in braces. rules.reason_templates replaces it."}
