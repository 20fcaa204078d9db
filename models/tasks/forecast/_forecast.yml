sources:
  - name: results
    schema: "{{ target.schema }}_internal"
    tables:
      - name: forecast_scores
        description: One row per predicted window, strategy and user.
        columns:
          - {name: window_id, data_type: int}
          - {name: strategy, data_type: string}
          - {name: user_key, data_type: int}
          - {name: order_probability, data_type: float}
          - {name: expected_spend, data_type: float}

models:
  - name: user_forecasts
    description: >-
      One row per known user with a purchase: what they are expected to do in the next forecast_days.
      Empty unless the task forecast is active.
    data_tests: [{basketry.grain: {arguments: {columns: [user_id]}}}]
    columns:
      - {name: user_id, description: '{{ doc("basketry", "user_id") }}'}
      - {name: order_probability, description: "The probability of at least one order."}
      - {name: expected_spend, description: "The mean of quantity times price, before returns. Null in a shop without prices."}
      - {name: segment, description: "new, one_time, active, lapsing, valuable_active or valuable_lapsing."}
      - {name: days_since_last_order, description: "The days from the user's last order to the as-of day."}
      - {name: order_days, description: "The number of days on which the user has ordered."}
      - {name: past_spend, description: "The user's spend so far. Null in a shop without prices."}
      - {name: is_control, description: "Whether the user is in the control group, which a campaign should leave out."}
      - {name: forecast_days, description: "The length of the forecast, which starts on the as-of day."}

  - name: forecast_metrics
    description: >-
      One row per strategy: the backtest of the forecasts.
      Empty unless the task forecast is active.
    data_tests: [{basketry.grain: {arguments: {columns: [strategy]}}}]
    columns:
      - {name: strategy, description: "ensemble, which is published, or the baseline bg_nbd."}
      - {name: window_days, description: "The length of the test window: forecast_days, or half of a shorter history."}
      - {name: users, description: "The number of users tested."}
      - {name: auc, description: "The ROC-AUC of order_probability."}
      - {name: brier, description: "The mean squared error of order_probability."}
      - {name: spearman, description: "The rank correlation of expected and actual spend."}
      - {name: mae, description: "The mean absolute error of expected_spend."}
      - {name: spend_ratio, description: "Expected over actual spend, each summed over users."}

  - name: forecast_metrics_by_segment
    description: >-
      One row per segment at the backtest's cutoff: the forecast, and what followed.
      Empty unless the task forecast is active.
    data_tests: [{basketry.grain: {arguments: {columns: [segment]}}}]
    columns:
      - {name: segment, description: "The segment, as in `user_forecasts`."}
      - {name: users, description: "The number of users tested."}
      - {name: order_probability, description: "Their mean probability of an order."}
      - {name: order_rate, description: "The share of them who ordered."}
      - {name: expected_spend, description: "Their mean expected spend."}
      - {name: spend, description: "Their mean actual spend."}

  - name: forecast_order_days
    description: One row per known user and day with a purchase.
    data_tests: [{basketry.grain: {arguments: {columns: [user_key, day]}}}]

  - name: forecast_windows
    description: One row per cutoff, with its fit, its fold and the days that follow it.
    data_tests: [{basketry.grain: {arguments: {columns: [window_id]}}}]

  - name: forecast_history
    description: One row per window, user and day with a purchase before the cutoff.
    data_tests: [{basketry.grain: {arguments: {columns: [window_id, user_key, days_ago]}}}]

  - name: forecast_labels
    description: One row per window and user who bought in it.
    data_tests: [{basketry.grain: {arguments: {columns: [window_id, user_key]}}}]

  - name: forecast_totals
    description: One row per window and user, with the sums of the user's history.
    data_tests: [{basketry.grain: {arguments: {columns: [window_id, user_key]}}}]

  - name: forecast_features
    description: One row per window and user. Every other column is a feature.
    data_tests: [{basketry.grain: {arguments: {columns: [window_id, user_key]}}}]

  - name: forecast_segments
    description: One row per predicted window and user, with the segment.
    data_tests: [{basketry.grain: {arguments: {columns: [window_id, user_key]}}}]

  - name: forecast_results
    description: One row per strategy and user of the test window, with the prediction and the outcome.
    data_tests: [{basketry.grain: {arguments: {columns: [strategy, user_key]}}}]

  - name: forecast_leaderboard
    description: The rows that the task adds to `leaderboard`.
    data_tests: [{basketry.grain: {arguments: {columns: [list, strategy]}}}]
