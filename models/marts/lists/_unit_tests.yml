unit_tests:
  - name: user_product_reasons_cite_interval_only_while_it_is_kept_and_nearly_over
    model: user_product_reasons
    given:
      - input: ref('user_product_counts')
        rows:
          - {query_id: 1, product_key: 1, times_ordered: 9, days_bought: 9, mean_gap_days: 6.2, days_since_last: 5}
          - {query_id: 1, product_key: 2, times_ordered: 9, days_bought: 9, mean_gap_days: 6.2, days_since_last: 329}
          - {query_id: 1, product_key: 3, times_ordered: 4, days_bought: 4, mean_gap_days: 90, days_since_last: 1}
          - {query_id: 1, product_key: 4, times_ordered: 1, days_bought: 1, days_since_last: 300}
      - {input: ref('query_index'), rows: [{query_id: 1, snapshot_id: 0}]}
      - {input: ref('settings'), rows: [{is_dated: true, as_of_day: 1000, horizon_days: 7}]}
      - {input: ref('user_product_signals'), rows: []}
      - {input: ref('query_ranges'), rows: []}
    expect:
      rows:
        - {product_key: 1, reason_code: regular_purchase, first_parameter: 6, second_parameter: 995}
        - {product_key: 2, reason_code: bought_often, first_parameter: 9, second_parameter: 0}
        - {product_key: 3, reason_code: bought_often, first_parameter: 4, second_parameter: 0}
        - {product_key: 4, reason_code: bought_before, first_parameter: 0, second_parameter: 0}
