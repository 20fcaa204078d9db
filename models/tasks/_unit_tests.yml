unit_tests:
  - name: task_snapshots_skip_periods_so_that_label_windows_never_overlap
    model: task_snapshots
    given:
      - input: ref('timeline')
        format: sql
        rows: select 'order' as event_type, period from (values (0), (1), (2), (3), (5), (7), (9)) as periods (period)
      - {input: ref('task_plans'), rows: [{task: next_period, snapshot_count: 16, snapshot_stride: 2}]}
      - {input: ref('settings'), rows: [{is_dated: true, has_backtest: true}]}
    expect:
      rows:
        - {snapshot_id: 2, fold: test}
        - {snapshot_id: 4, fold: validation}
        - {snapshot_id: 6, fold: train}
        - {snapshot_id: 8, fold: train}

  - name: cart_events_measure_time_from_last_visible_step
    model: cart_events
    given:
      - {input: ref('cart_steps'), rows: []}
      - input: ref('session_steps')
        rows:
          - {query_id: 1, product_key: 7, step: 1, timestamp_ms: 1000, is_visible: true}
          - {query_id: 1, product_key: 8, step: 2, timestamp_ms: 3500, is_visible: true}
          - {query_id: 1, product_key: 9, step: 3, timestamp_ms: 9000, is_visible: false}
    expect:
      rows:
        - {product_key: 7, steps_ago: 1, seconds_ago: 2.5, dwell_seconds: 2.5}
        - {product_key: 8, steps_ago: 0, seconds_ago: 0, dwell_seconds: null}
