unit_tests:
  - name: query_metrics_cap_cutoffs_at_list_size
    description: Query 1 has hits at ranks 1 and 4 among four labels, and query 2 has no hit.
    model: query_metrics
    given:
      - input: ref('backtest_lists')
        rows:
          - {query_id: 1, list: top, strategy: any, list_rank: 1, is_hit: true}
          - {query_id: 1, list: top, strategy: any, list_rank: 2, is_hit: false}
          - {query_id: 1, list: top, strategy: any, list_rank: 4, is_hit: true}
      - input: ref('label_counts')
        rows: [{query_id: 1, list: top, label_count: 4}, {query_id: 2, list: top, label_count: 9}]
      - input: ref('held_out_queries')
        rows: [{query_id: 1, task: cart, fold: test}, {query_id: 2, task: cart, fold: test}]
      - {input: ref('evaluated_strategies'), rows: [{task: cart, list: top, strategy: any}]}
      - {input: ref('settings'), rows: [{list_size: 8}]}
    expect:
      rows:
        - {query_id: 1, k: 5, possible_hits: 4, precision: 0.4, recall: 0.5, map: 0.375}
        - {query_id: 1, k: 8, possible_hits: 4, precision: 0.25, recall: 0.5, map: 0.375}
        - {query_id: 2, k: 5, possible_hits: 5, precision: 0, recall: 0, map: 0}
        - {query_id: 2, k: 8, possible_hits: 8, precision: 0, recall: 0, map: 0}
