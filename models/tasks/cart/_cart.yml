models:
  - name: cart_queries
    description: What else goes into this cart?
    config:
      materialized: view
      meta:
        task:
          labels_horizon: false
          excludes_cart: true
          needs_session_ids: false
          basket_kind: order
          max_snapshots: 20
          max_candidates: 240
          max_seeds: 40
          full_size_users: 10000
          backtest_rows: 3.5e+6
          min_training_rows: 150000
          gates: [cold_start]
          rankers: [lightgbm, neural_ranker]
          lists:
            top: {head: top, outcome: order, scope: all, is_varied: true, metric: ndcg, k: 10, baseline: decayed_frequency}
          sources:
            {repurchase: 45, browsed: 3, popular: 8, best_sellers: 5, unbought: 10, rising: 2, variants: 3, rules: 25, completion: 25, markov: 10,
             similar_baskets: 10, embeddings: 5, custom: 10}
