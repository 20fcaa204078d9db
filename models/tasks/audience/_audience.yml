# Every model here descends from audience_requests, so none is built unless an audience is asked for.
sources:
  - name: results
    schema: "{{ target.schema }}_internal"
    tables:
      - name: audience_requests
        description: One row per requested product. While the model trains, one row that is not live.
        columns:
          - {name: is_live, data_type: boolean}
          - {name: product_key, data_type: int}
          - {name: size, data_type: int}
      - name: audience_scores
        description: One row per pair of the window that was last scored.
        columns:
          - {name: product_key, data_type: int}
          - {name: user_key, data_type: int}
          - {name: probability, data_type: float}

models:
  - name: audiences
    description: >-
      One row per product and rank: the users most likely to buy it for the first time.
      Empty unless the recipe has audience_products.
    data_tests: [{basketry.grain: {arguments: {columns: [product_id, rank]}}}]
    columns:
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: rank, description: "The user's rank for this product, from 1."}
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: probability, description: "The probability of a first purchase within 28 days, or a quarter of a shorter history."}
      - {name: reason, description: "A fact about the user that suits the product."}

  - name: audience_metrics
    description: >-
      One row per kind of product: the backtest of the audiences.
      Empty unless the recipe has audience_products.
    data_tests: [{basketry.grain: {arguments: {columns: [kind]}}}]
    columns:
      - {name: kind, description: "new (no buyer yet), slow (at most 15) or established."}
      - {name: window_days, description: "The length of the test window."}
      - {name: products, description: "The number of products sampled."}
      - {name: buyers, description: "The number of their first purchases by known users."}
      - {name: expected_buyers, description: "The number that the probabilities predicted."}
      - {name: recall, description: "The share of those purchases that the top tenth of the audience made."}
      - {name: baseline_recall, description: "The same for the most active tenth of the users."}

  - name: audience_windows
    description: One row per cutoff.
  - name: audience_history
    description: One row per window and known user's purchase before its cutoff.
  - name: audience_labels
    description: One row per past window and first purchase of a product in it.
  - name: audience_product_stats
    description: One row per window and product bought before its cutoff.
  - name: audience_targets
    description: One row per window and product to find buyers for.
  - name: audience_neighbours
    description: One row per window, target, relation and related product.
  - name: audience_users
    description: One row per window and user, with their features.
  - name: audience_pairs
    description: One row per window, target and sampled user who has never bought it, with the label.
  - name: audience_features
    description: One row per pair, with its features.
