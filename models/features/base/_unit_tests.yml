unit_tests:
  - name: user_exclusions_hold_products_returned_in_full_and_not_bought_again
    description: Product 1 is returned in full, 2 in part, and 3 is bought again afterwards.
    model: user_exclusions
    given:
      - input: ref('history')
        rows:
          - {query_id: 1, product_key: 1, event_type: return, quantity: -2, timestamp_ms: 20}
          - {query_id: 1, product_key: 2, event_type: return, quantity: -1, timestamp_ms: 20}
          - {query_id: 1, product_key: 3, event_type: return, quantity: -1, timestamp_ms: 20}
      - input: ref('population')
        rows:
          - {snapshot_id: 0, user_key: 5, product_key: 1, event_type: order, quantity: 2, timestamp_ms: 10}
          - {snapshot_id: 0, user_key: 5, product_key: 2, event_type: order, quantity: 2, timestamp_ms: 10}
          - {snapshot_id: 0, user_key: 5, product_key: 3, event_type: order, quantity: 1, timestamp_ms: 30}
      - {input: ref('queries'), rows: [{query_id: 1, snapshot_id: 0, user_key: 5}]}
      - {input: ref('excluded_products'), rows: [{user_key: 5, product_key: 4}, {user_key: 6, product_key: 2}]}
      - {input: ref('user_product_counts'), rows: []}
      - {input: ref('settings'), rows: [{last_order_as_cart: false}]}
      - {input: ref('query_ranges'), rows: []}
    expect:
      rows:
        - {query_id: 1, product_key: 1}
        - {query_id: 1, product_key: 4}
