unit_tests:
  - name: orders_without_dates_count_periods_back_from_last_order
    model: orders
    given:
      - input: ref('keyed_events')
        rows:
          - {user_key: 1, event_type: order, order_day: 1, timestamp_ms: 1}
          - {user_key: 1, event_type: order, order_day: 2, timestamp_ms: 2, days_since_prior_order: 4}
          - {user_key: 1, event_type: order, order_day: 2, timestamp_ms: 2, days_since_prior_order: 4}
          - {user_key: 1, event_type: click, order_day: 3, timestamp_ms: 3}
          - {user_key: 1, event_type: order, order_day: 5, timestamp_ms: 5, days_since_prior_order: 10}
      - {input: ref('user_index'), rows: [{user_key: 1, user_hash: 7}]}
      - {input: ref('settings'), rows: [{is_dated: false, last_order_as_cart: false}]}
      - {input: ref('plan'), rows: [{user_groups: 2}]}
    expect:
      rows:
        - {order_index: 1, line_count: 1, day: 0, gap_days: null, period: 5}
        - {order_index: 2, line_count: 2, day: 4, gap_days: 4, period: 3}
        - {order_index: 3, line_count: 1, day: 14, gap_days: 10, period: 1}

  - name: purchases_merge_repeated_lines_and_look_backwards
    model: purchases
    given:
      - input: ref('orders')
        rows:
          - {user_key: 1, order_index: 1, order_day: 10, order_name: a, day: 10}
          - {user_key: 1, order_index: 2, order_day: 13, order_name: b, day: 13}
          - {user_key: 1, order_index: 3, order_day: 20, order_name: c, day: 20}
      - input: ref('keyed_events')
        rows:
          - {user_key: 1, event_type: order, order_day: 10, order_name: a, product_key: 1, quantity: 1}
          - {user_key: 1, event_type: order, order_day: 10, order_name: a, product_key: 1, quantity: 2}
          - {user_key: 1, event_type: order, order_day: 13, order_name: b, product_key: 2, quantity: 1}
          - {user_key: 1, event_type: return, order_day: 13, order_name: b, product_key: 1, quantity: -1}
          - {user_key: 1, event_type: order, order_day: 20, order_name: c, product_key: 1, quantity: 1}
      - {input: ref('key_ranges'), rows: []}
    expect:
      rows:
        - {product_key: 1, quantity: 3, order_size: 1, purchase_number: 1, orders_since_previous: null, days_since_first: 0}
        - {product_key: 2, quantity: 1, order_size: 1, purchase_number: 1, orders_since_previous: null, days_since_first: 0}
        - {product_key: 1, quantity: 1, order_size: 1, purchase_number: 2, orders_since_previous: 2, days_since_first: 10}
