# The analysts' view at the end shows these models' columns, and repeats their definitions as YAML aliases.
models:
  - name: product_stats
    description: >-
      One row per snapshot and product: its sales, repurchases, trend and price. Fast and slow counts halve every 1.5
      and 8 periods.
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, product_key]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - &orders {name: orders, description: The number of orders that hold the product.}
      - &buyers {name: buyers, description: The number of distinct users who have bought it.}
      - &sales_last_period {name: sales_last_period, description: Its orders in the last period.}
      - &sales_last_4_periods {name: sales_last_4_periods, description: Its orders in the last 4 periods.}
      - &sales_last_13_periods {name: sales_last_13_periods, description: Its orders in the last 13 periods.}
      - &days_since_last_sale {name: days_since_last_sale, description: The days from its last sale to the cutoff.}
      - &days_on_sale {name: days_on_sale, description: The days from its first event to the cutoff.}
      - &usual_price {name: usual_price, description: The mean of its prices in each of the last 13 periods.}
      - &fast_sales_share
        name: fast_sales_share
        description: Its share of all sales, with a half-life of 1.5 periods.
      - &slow_sales_share
        name: slow_sales_share
        description: Its share of all sales, with a half-life of 8 periods.
      - &new_buyer_share
        name: new_buyer_share
        description: Its share of all first purchases, with a half-life of 1.5 periods.
      - &slow_new_buyer_share
        name: slow_new_buyer_share
        description: Its share of all first purchases, with a half-life of 8 periods.
      - &reorder_rate {name: reorder_rate, description: The share of its purchases by known users that are repurchases.}
      - &one_time_buyer_share
        name: one_time_buyer_share
        description: The share of its buyers who have bought it only once.
      - &repurchases_per_buyer_period
        name: repurchases_per_buyer_period
        description: Its repurchases per buyer and period since their first purchase, smoothed.
      - &next_order_rate
        name: next_order_rate
        description: The share of its purchases that the user's next order repeats.
      - &return_after_skip_rate
        name: return_after_skip_rate
        description: Of the purchases that the next order doesn't repeat, the share that a later order does.
      - &mean_gap_days
        name: mean_gap_days
        description: The mean, over its repeat buyers, of their mean days between purchases.
      - &mean_order_size {name: mean_order_size, description: The mean number of products in its orders.}
      - &mean_quantity {name: mean_quantity, description: Its mean units per order.}
      - &trend {name: trend, description: "Its sales in the last period over their mean in the last 4, smoothed."}
      - &fast_over_slow_sales
        name: fast_over_slow_sales
        description: Its sales with a half-life of 1.5 periods over those with one of 8, smoothed.
      - &slow_over_all_sales
        name: slow_over_all_sales
        description: Its sales with a half-life of 8 periods over all its sales, smoothed.
      - &late_share
        name: late_share
        description: The share of its events of the last period that are in the last 30% of it, smoothed.
      - &discount
        name: discount
        description: The share by which its mean price in the last period is below usual_price.

  - name: product_funnel
    description: One row per snapshot and product that was clicked or added to a cart.
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, product_key]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - &clicks {name: clicks, description: The number of its clicks.}
      - &clicks_last_period {name: clicks_last_period, description: Its clicks in the last period.}
      - &carts_last_period {name: carts_last_period, description: Its adds to the cart in the last period.}
      - &click_share {name: click_share, description: Its share of all clicks.}
      - &fast_click_share
        name: fast_click_share
        description: Its share of all clicks, with a half-life of 1.5 periods.
      - &fast_cart_share
        name: fast_cart_share
        description: Its share of all adds to the cart, with a half-life of 1.5 periods.
      - &click_trend
        name: click_trend
        description: Its clicks with a half-life of 1.5 periods over those with one of 8, smoothed.
      - &click_to_cart_rate {name: click_to_cart_rate, description: "Its recent adds to the cart per click, smoothed."}
      - &click_to_order_rate {name: click_to_order_rate, description: "Its recent orders per click, smoothed."}
      - &cart_to_order_rate {name: cart_to_order_rate, description: "Its recent orders per add to the cart, smoothed."}

  - name: product_categories
    description: One row per snapshot and product with a category.
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, product_key]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: category, description: '{{ doc("basketry", "group_key") }}'}
      - {name: rank_in_category, description: Its rank in its category by recent sales.}
      - {name: share_of_category, description: "Its share of its category's recent sales, smoothed."}
      - name: category_trend
        description: The category's sales with a half-life of 1.5 periods over those with one of 8, smoothed.
      - {name: category_repurchase_rate, description: "The category's repurchases per buyer and period, smoothed."}

  - name: product_ranks
    description: One row per snapshot and eligible product.
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, product_key]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: best_seller_rank, description: "Its rank by the last period's sales net of returns, capped at 5,000."}
      - {name: varied_rank, description: That rank after the variant and category rules.}
      - {name: best_seller_score, description: "The score of the strategy best_sellers, which falls with the rank."}
      - name: popularity_score
        description: The score of the strategy popularity, which rises with all sales net of returns.

  - name: product_visits
    description: One row per snapshot and product that a session touched.
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, product_key]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: visits, description: The number of visits that touched it.}
      - {name: revisit_rate, description: "The share of those visits that returned to it, smoothed."}
      - {name: exit_rate, description: "The share of those visits that ended on it, smoothed."}
      - {name: periods_since_last_visit, description: The periods from the last such visit to the cutoff.}

  - name: segment_sales
    description: One row per snapshot, segment of users and product that it bought recently.
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, segment_key, product_key]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: segment_key, description: '{{ doc("basketry", "segment_key") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - name: share
        description: The product's share of the segment's purchases in the last 4 periods, weighted by recency.

  - name: product_features
    description: One row per product that has had an event, as of today, with any custom features of that grain.
    data_tests: [{basketry.grain: {arguments: {columns: [product_id]}}}]
    columns:
      - {name: product_id, description: '{{ doc("basketry", "product_id") }}'}
      - {name: name, description: '{{ doc("basketry", "name") }}'}
      - {name: category, description: '{{ doc("basketry", "category") }}'}
      - {name: department, description: '{{ doc("basketry", "department") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - *orders
      - *buyers
      - *sales_last_period
      - *sales_last_4_periods
      - *sales_last_13_periods
      - *days_since_last_sale
      - *days_on_sale
      - *usual_price
      - *fast_sales_share
      - *slow_sales_share
      - *new_buyer_share
      - *slow_new_buyer_share
      - *reorder_rate
      - *one_time_buyer_share
      - *repurchases_per_buyer_period
      - *next_order_rate
      - *return_after_skip_rate
      - *mean_gap_days
      - *mean_order_size
      - *mean_quantity
      - *trend
      - *fast_over_slow_sales
      - *slow_over_all_sales
      - *late_share
      - *discount
      - *clicks
      - *clicks_last_period
      - *carts_last_period
      - *click_share
      - *fast_click_share
      - *fast_cart_share
      - *click_trend
      - *click_to_cart_rate
      - *click_to_order_rate
      - *cart_to_order_rate
      - {name: mean_position, description: Its mean position in the cart.}
      - {name: median_price, description: Its median price in the last 91 days.}
      - {name: return_rate, description: Its returns per order.}
      - {name: popularity, description: Its orders over those of the most ordered product.}
      - {name: popularity_rank, description: Its rank by all orders.}
      - name: season_lift
        description: A year ago, its weekly sales in the following 3 weeks over those in the preceding 6, smoothed.
