models:
  - name: session_queries
    description: What will this visitor click, add to the cart and order?
    config:
      materialized: view
      meta:
        task:
          labels_horizon: false
          excludes_cart: false
          needs_session_ids: true
          basket_kind: visit
          max_snapshots: 10
          max_candidates: 130
          max_seeds: 20
          full_size_users: 200000
          backtest_rows: 4.0e+6
          min_training_rows: 150000
          rankers: [lightgbm, neural_ranker]
          # Each ranker learns only from the sessions in which its event happened, so it gives no probability.
          has_probabilities: false
          lists:
            click: {head: click, outcome: click, scope: all, metric: pooled_recall, k: 20, baseline: session_rules, overall_weight: 1}
            cart: {head: cart, outcome: cart, scope: all, metric: pooled_recall, k: 20, baseline: session_rules, overall_weight: 3}
            order: {head: order, outcome: order, scope: all, metric: pooled_recall, k: 20, baseline: session_rules, overall_weight: 6}
          sources:
            {cart: 40, repurchase: 5, browsed: 10, unbought: 5, viewed: 15, covisitation: 55, similar_baskets: 40,
             embeddings: 20, custom: 10}
