models:
  - name: next_period_queries
    description: What will each user buy in the next horizon_days?
    config:
      materialized: view
      meta:
        task:
          labels_horizon: true
          excludes_cart: false
          needs_session_ids: false
          basket_kind: order
          seeds: repurchase_seeds
          max_snapshots: 16
          max_candidates: 230
          max_seeds: 12
          full_size_users: 10000
          backtest_rows: 3.8e+6
          min_training_rows: 150000
          rankers: [lightgbm, neural_ranker]
          # The rankers learn from buyers alone, so a second model predicts whether the user shops at all.
          activity: any_purchase
          lists:
            top: {head: top, outcome: order, scope: all, is_varied: true, metric: map, k: 12, baseline: decayed_frequency}
            buy_again: {head: top, outcome: order, scope: repeat, metric: map, k: 12, baseline: decayed_frequency}
            discover: {head: discover, outcome: order, scope: new, is_varied: true, metric: map, k: 12, baseline: best_sellers}
            due: {head: top, outcome: order, scope: repeat, metric: precision, baseline: decayed_frequency}
          # Each source's quota, in percent of the candidate budget. Sources overlap, so they add up to more than 100.
          sources:
            {repurchase: 45, browsed: 5, best_sellers: 8, unbought: 20, segment: 5, rising: 4, category: 15, variants: 5,
             factorization: 15, rules: 15, neighbours: 5, embeddings: 5, similar: 12, promoted: 20, custom: 10}
