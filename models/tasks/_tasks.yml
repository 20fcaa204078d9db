models:
  - name: history
    description: >-
      One row per query and event of its user before the cutoff. The open cart or session is in `cart_events`.
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: event_type, description: '{{ doc("basketry", "event_type") }}'}
      - {name: days_ago, description: '{{ doc("basketry", "days_ago") }}'}
      - {name: timestamp_ms, description: '{{ doc("basketry", "timestamp_ms") }}'}
      - {name: quantity, description: '{{ doc("basketry", "quantity") }}'}
      - {name: position, description: '{{ doc("basketry", "position") }}'}
      - {name: price, description: '{{ doc("basketry", "price") }}'}
      - {name: order_size, description: '{{ doc("basketry", "order_size") }}'}
      - {name: gap_days, description: '{{ doc("basketry", "gap_days") }}'}
      - {name: weekday, description: '{{ doc("basketry", "weekday") }}'}
      - {name: hour, description: '{{ doc("basketry", "hour") }}'}
      - {name: channel, description: '{{ doc("basketry", "channel") }}'}
      - {name: purchase_number, description: '{{ doc("basketry", "purchase_number") }}'}
      - {name: orders_since_previous, description: '{{ doc("basketry", "orders_since_previous") }}'}
      - {name: days_since_previous, description: '{{ doc("basketry", "days_since_previous") }}'}
      - {name: days_since_first, description: '{{ doc("basketry", "days_since_first_purchase") }}'}
      - name: orders_ago
        description: >-
          1 for the user's latest order, 2 for the one before, and so on. Null for an event that is no purchase.

  - name: population
    description: One row per snapshot and event of any user before its cutoff.
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: days_ago, description: '{{ doc("basketry", "days_ago") }}'}
      - {name: user_key, description: '{{ doc("basketry", "user_key") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: event_type, description: '{{ doc("basketry", "event_type") }}'}
      - {name: timestamp_ms, description: '{{ doc("basketry", "timestamp_ms") }}'}
      - {name: session_id, description: '{{ doc("basketry", "session_id") }}'}
      - {name: quantity, description: '{{ doc("basketry", "quantity") }}'}
      - {name: position, description: '{{ doc("basketry", "position") }}'}
      - {name: price, description: '{{ doc("basketry", "price") }}'}
      - {name: order_size, description: '{{ doc("basketry", "order_size") }}'}
      - {name: gap_days, description: '{{ doc("basketry", "gap_days") }}'}
      - {name: weekday, description: '{{ doc("basketry", "weekday") }}'}
      - {name: hour, description: '{{ doc("basketry", "hour") }}'}
      - {name: channel, description: '{{ doc("basketry", "channel") }}'}
      - {name: purchase_number, description: '{{ doc("basketry", "purchase_number") }}'}
      - {name: orders_since_previous, description: '{{ doc("basketry", "orders_since_previous") }}'}
      - {name: days_since_previous, description: '{{ doc("basketry", "days_since_previous") }}'}
      - {name: days_since_first, description: '{{ doc("basketry", "days_since_first_purchase") }}'}
      - {name: periods_ago, description: "0 for the last period before the cutoff, 1 for the one before, and so on."}
      - {name: is_guest, description: Whether the event has no user id.}
      - name: order_index
        description: 1 for the user's first order, 2 for the second, and so on. Null for an event that is no purchase.
      - name: user_day
        description: The day of the event, counted from 1970 or, for undated orders, from the user's first order.

  - name: cart_events
    description: >-
      One row per query and event of its open cart or session so far. Empty unless the task cart or session is active.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, steps_ago]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: event_type, description: '{{ doc("basketry", "event_type") }}'}
      - {name: steps_ago, description: "0 for the latest event, 1 for the one before, and so on."}
      - {name: position, description: "1 for the first event of the cart or session, 2 for the second, and so on."}
      - {name: seconds_ago, description: The seconds from this event to the latest.}
      - {name: dwell_seconds, description: The seconds from this event to the next.}

  - name: queries
    description: One row per query, with what is known when it is asked. A profile is a query too, of the task profile.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: fold, description: '{{ doc("basketry", "fold") }}'}
      - {name: profile_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: user_key, description: '{{ doc("basketry", "user_key") }}'}
      - {name: segment_key, description: '{{ doc("basketry", "segment_key") }}'}
      - {name: age, description: '{{ doc("basketry", "age") }}'}
      - {name: order_count, description: '{{ doc("basketry", "order_count") }}'}
      - {name: elapsed_days, description: '{{ doc("basketry", "elapsed_days") }}'}
      - {name: weekday, description: '{{ doc("basketry", "weekday") }}'}
      - {name: hour, description: '{{ doc("basketry", "hour") }}'}
      - name: group_snapshot_id
        description: The snapshot whose counts of pairs the query uses. It is never later than the query's own.

  - name: query_cuts
    description: >-
      One row per request of a task, with its query and the shop's own ids. Live users without history share a query.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, user_key, user_id]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: fold, description: '{{ doc("basketry", "fold") }}'}
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: profile_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: user_key, description: '{{ doc("basketry", "user_key") }}'}
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: order_id, description: '{{ doc("basketry", "order_id") }}'}
      - {name: session_id, description: '{{ doc("basketry", "session_id") }}'}
      - {name: is_control, description: '{{ doc("basketry", "is_control") }}'}
      - {name: elapsed_days, description: '{{ doc("basketry", "elapsed_days") }}'}
      - {name: weekday, description: '{{ doc("basketry", "weekday") }}'}
      - {name: hour, description: '{{ doc("basketry", "hour") }}'}
      - name: order_index
        description: The index of the order asked about among the user's orders, or 0 if the task asks about none.
      - {name: cut_number, description: Distinguishes several queries that are cut from one order or session.}
      - {name: weight, description: "The query's weight in the metrics, which undoes the sampling of queries."}
      - {name: is_scored, description: Whether the query gets candidates.}
      - name: query_hash
        description: A hash of the user and the cutoff, for sampling that is independent of row order.

  - name: task_plans
    description: >-
      One row per active task: how much work it gets.
    data_tests: [{basketry.grain: {arguments: {columns: [task]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: is_live, description: Whether the task is asked about an open cart or session.}
      - {name: excludes_cart, description: Whether the products in the cart are left out of its lists.}
      - {name: basket_kind, description: Whether its pairs of products come from orders or from visits.}
      - {name: backtest_rows, description: The budget of candidate and history rows for all its backtest queries.}
      - {name: snapshot_count, description: The number of backtest snapshots planned.}
      - name: snapshot_stride
        description: The periods between two of its snapshots, so that their label windows don't overlap.
      - name: candidate_budget
        description: The number of candidates for each query that the sources' quotas are shares of.
      - {name: seed_count, description: The most products of a query whose neighbours are looked up.}
      - {name: neighbour_count, description: The number of neighbours kept for each product.}
      - {name: mean_history_length, description: The mean number of events of a user or guest.}
      - {name: queries_per_snapshot, description: The size of each snapshot's sample of queries.}

  - name: labels
    description: One row per backtest query, outcome and product that followed its cutoff.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, outcome, product_key]}}}]
