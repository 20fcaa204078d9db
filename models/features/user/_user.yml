# The analysts' view at the end shows these models' columns, and repeats their definitions as YAML aliases.
models:
  - name: user_stats
    description: >-
      One row per profile: the user's orders before the cutoff.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: age, description: '{{ doc("basketry", "age") }}'}
      - {name: order_count, description: '{{ doc("basketry", "order_count") }}'}
      - &distinct_products
        name: distinct_products
        description: The number of distinct products that the user has bought.
      - &days_since_last_order {name: days_since_last_order, description: The days from their last order to the cutoff.}
      - &days_since_first_order
        name: days_since_first_order
        description: The days from their first order to the cutoff.
      - &last_order_size {name: last_order_size, description: The number of products in their last order.}
      - &last_gap_days {name: last_gap_days, description: The days between their last two orders.}
      - &mean_cart_size {name: mean_cart_size, description: The mean number of products in their orders.}
      - &reorder_rate {name: reorder_rate, description: The share of their order lines that are repurchases.}
      - &no_reorder_rate
        name: no_reorder_rate
        description: The share of their orders, after the first, that hold no repurchase.
      - &visit_due_ratio {name: visit_due_ratio, description: days_since_last_order over mean_days_between_orders.}
      - &deviation_days_between_orders
        name: deviation_days_between_orders
        description: The standard deviation of the days between their orders.
      - &mean_days_between_orders {name: mean_days_between_orders, description: The mean days between their orders.}
      - &recent_reorder_rate
        name: recent_reorder_rate
        description: The share of the lines of their last 3 orders that are repurchases.
      - &recent_order_size {name: recent_order_size, description: The mean number of products in their last 3 orders.}
      - &active_days_90 {name: active_days_90, description: The number of days with an order in the last 90.}
      - &units_90_days {name: units_90_days, description: The units that they bought in the last 90 days.}
      - &orders_decayed_28_days
        name: orders_decayed_28_days
        description: Their orders, with a half-life of 28 days.
      - &decayed_lines
        name: decayed_lines
        description: Their order lines, with a half-life of 60 days, or of 6 orders without days.
      - &mean_spend {name: mean_spend, description: The mean value of their orders.}
      - &typical_price_paid
        name: typical_price_paid
        description: The geometric mean of the unit prices that they paid.
      - &weeks_decayed_30_days
        name: weeks_decayed_30_days
        description: The weeks in which they ordered, with a half-life of 30 days.
      - &weeks_decayed_150_days
        name: weeks_decayed_150_days
        description: The weeks in which they ordered, with a half-life of 150 days.

  - name: user_features
    description: One row per known user, as of today, with any custom features of that grain.
    data_tests: [{basketry.grain: {arguments: {columns: [user_id]}}}]
    columns:
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: query_id, description: '{{ doc("basketry", "profile_id") }}'}
      - {name: age, description: '{{ doc("basketry", "age") }}'}
      - {name: order_count, description: '{{ doc("basketry", "order_count") }}'}
      - *distinct_products
      - *days_since_last_order
      - *days_since_first_order
      - *last_order_size
      - *last_gap_days
      - *mean_cart_size
      - *reorder_rate
      - *no_reorder_rate
      - *visit_due_ratio
      - *deviation_days_between_orders
      - *mean_days_between_orders
      - *recent_reorder_rate
      - *recent_order_size
      - *active_days_90
      - *units_90_days
      - *orders_decayed_28_days
      - *decayed_lines
      - *mean_spend
      - *typical_price_paid
      - *weeks_decayed_30_days
      - *weeks_decayed_150_days
      - {name: distinct_categories, description: The number of categories that they have bought from.}
      - {name: category_entropy, description: "The entropy, in nats, of their order lines over categories."}
      - {name: median_price_paid, description: The median of the unit prices that they paid.}
      - {name: variety, description: The share of their order lines that are first purchases.}
