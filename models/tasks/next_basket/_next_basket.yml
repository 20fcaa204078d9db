models:
  - name: next_basket_queries
    description: What is in each user's next order?
    config:
      materialized: view
      meta:
        task:
          labels_horizon: false
          excludes_cart: false
          needs_session_ids: false
          basket_kind: order
          seeds: last_order_seeds
          max_snapshots: 16
          max_candidates: 260
          max_seeds: 40
          full_size_users: 10000
          backtest_rows: 4.0e+6
          min_training_rows: 350000
          gates: [cold_start]
          rankers: [lightgbm, neural_ranker]
          # A second model predicts whether the order holds any reorder, for the label "None".
          activity: any_reorder
          lists:
            top: {head: top, outcome: order, scope: all, is_varied: true, metric: ndcg, k: 10, baseline: decayed_frequency}
            reorder: {head: top, outcome: order, scope: repeat, metric: f1, baseline: last_order}
          sources:
            {repurchase: 70, browsed: 3, popular: 8, best_sellers: 10, unbought: 15, successions: 5, segment: 3, rising: 2, category: 5, variants: 3,
             factorization: 8, rules: 10, markov: 10, custom: 10}
