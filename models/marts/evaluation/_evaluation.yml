models:
  - name: leaderboard
    description: >-
      One row per task, list and strategy, with its headline metric. Empty if the history is too short for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, list, strategy]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: k, description: '{{ doc("basketry", "k") }}'}
      - {name: test, description: '{{ doc("basketry", "test") }}'}
      - {name: test_low, description: '{{ doc("basketry", "test_low") }}'}
      - {name: test_high, description: '{{ doc("basketry", "test_high") }}'}
      - {name: test_queries, description: '{{ doc("basketry", "query_count") }}'}
      - {name: metric, description: The list's headline metric.}
      - {name: validation, description: "The headline metric on the validation fold, which decides what is published."}
      - {name: is_published, description: Whether this strategy makes the live list.}
      - {name: is_baseline, description: Whether this is the untrained strategy that the others are compared with.}

  - name: metrics
    description: One row per task, fold, list, strategy, metric and k. Empty if the history is too short for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, fold, list, strategy, metric, k]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: fold, description: '{{ doc("basketry", "fold") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: k, description: '{{ doc("basketry", "k") }}'}
      - {name: queries, description: '{{ doc("basketry", "query_count") }}'}
      - {name: metric, description: "The metric, such as map, ndcg, precision, recall, f1, hit_rate or coverage."}
      - {name: value, description: The metric's value.}

  - name: comparisons
    description: >-
      One row per task, list, segment and ordered pair of strategies, on the same test users. The segment everyone has
      them all. Empty if the history is too short for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, list, segment, strategy, other]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: segment, description: '{{ doc("basketry", "segment") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: value, description: '{{ doc("basketry", "headline_value") }}'}
      - {name: other, description: The strategy that `strategy` is compared with.}
      - {name: users, description: The number of users measured.}
      - {name: other_value, description: The headline metric of `other`.}
      - {name: difference, description: value minus other_value.}
      - {name: difference_low, description: The lower bound of the paired 95% bootstrap interval of the difference.}
      - {name: difference_high, description: The upper bound of that interval.}
      - {name: lift, description: The difference over other_value.}
      - {name: lift_low, description: The lower bound of the paired 95% bootstrap interval of the lift.}
      - {name: lift_high, description: The upper bound of that interval.}
      - {name: is_clear, description: Whether the interval of the difference excludes 0.}

  - name: metrics_by_period
    description: >-
      One row per task, validation or test period, list and strategy. Empty if the history is too short for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, periods_back, list, strategy]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: fold, description: '{{ doc("basketry", "fold") }}'}
      - {name: periods_back, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: queries, description: '{{ doc("basketry", "query_count") }}'}
      - {name: value, description: '{{ doc("basketry", "headline_value") }}'}
      - {name: starts_on, description: The first day of the period. Null for undated orders.}

  - name: metrics_by_segment
    description: >-
      One row per task, segment of users, list and strategy, on test. Empty if the history is too short for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, segment, list, strategy]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: segment, description: '{{ doc("basketry", "segment") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: queries, description: '{{ doc("basketry", "query_count") }}'}
      - {name: value, description: '{{ doc("basketry", "headline_value") }}'}

  - name: staircase
    description: >-
      One row per task and step from best-sellers to the published list top. Empty unless a task with the list top was
      backtested.
    data_tests: [{basketry.grain: {arguments: {columns: [task, step]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: test, description: '{{ doc("basketry", "test") }}'}
      - {name: test_low, description: '{{ doc("basketry", "test_low") }}'}
      - {name: test_high, description: '{{ doc("basketry", "test_high") }}'}
      - {name: step, description: 1 for the simplest strategy.}
      - {name: gain, description: "`test` minus that of the previous step."}
      - {name: gain_low, description: The lower bound of the paired 95% bootstrap interval of the gain.}
      - {name: gain_high, description: The upper bound of that interval.}

  - name: candidate_recall
    description: >-
      One row per task, outcome and candidate source, on test. The source `all` is their union, which no ranker can
      exceed. Empty if the history is too short for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, outcome, source]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: source, description: '{{ doc("basketry", "source") }}'}
      - {name: quota, description: '{{ doc("basketry", "quota") }}'}
      - {name: outcome, description: "The kind of label: click, cart or order."}
      - {name: labels, description: The number of test labels.}
      - {name: recall, description: The share of the labels that the source proposes.}
      - name: unique_recall
        description: The share of the labels that only this source proposes. The workspace's own sources count as one.
      - {name: new_product_recall, description: The recall of the products that the user had never bought.}

  - name: repeat_against_new
    description: >-
      One row per task, ranked list of all products, strategy and kind of test label. Empty if the history is too short
      for a backtest.
    data_tests: [{basketry.grain: {arguments: {columns: [task, list, strategy, kind]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: strategy, description: '{{ doc("basketry", "strategy") }}'}
      - {name: kind, description: "repeat, new to the user, of a new product, or by a new user."}
      - {name: labels, description: The number of test labels of this kind.}
      - {name: hits, description: How many of them the list holds.}
      - {name: label_share, description: This kind's share of all test labels.}
      - {name: recall, description: hits over labels.}

  - name: calibration
    description: >-
      One row per task, fold and tenth of probability, over products bought before. Empty unless a ranker was trained
      for next_period or next_basket.
    data_tests: [{basketry.grain: {arguments: {columns: [task, fold, bin_start]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: fold, description: '{{ doc("basketry", "fold") }}'}
      - {name: bin_start, description: The lowest probability of the bin.}
      - {name: products, description: The number of pairs of query and product in the bin.}
      - {name: weight, description: The sum of their queries' weights.}
      - {name: mean_probability, description: Their mean predicted probability.}
      - {name: observed_rate, description: The share of them that were bought.}
      - {name: brier_score, description: The mean squared error of their probabilities.}
      - {name: log_loss, description: The mean negative log-likelihood of their outcomes.}

  - name: due_curve
    description: >-
      One row per fold and probability threshold of the list due. Empty unless the task next_period was backtested.
    data_tests: [{basketry.grain: {arguments: {columns: [fold, threshold]}}}]
    columns:
      - {name: fold, description: '{{ doc("basketry", "fold") }}'}
      - {name: threshold, description: The lowest probability that sends a reminder.}
      - {name: reminders_per_period, description: The number of reminders sent in a period.}
      - {name: users_per_period, description: The number of users who get one in a period.}
      - {name: precision, description: The share of the reminders that are followed by a purchase.}
      - {name: recall, description: The share of the repurchases that had a reminder.}
      - name: f1
        description: >-
          The harmonic mean of precision and recall. The threshold with the highest on validation is published.

  - name: feature_importance
    description: One row per task, head and feature. Empty if there were too few purchases to train a ranker.
    data_tests: [{basketry.grain: {arguments: {columns: [task, head, feature]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: feature_group, description: '{{ doc("basketry", "feature_group") }}'}
      - {name: head, description: "The set of rankers, named after the list that it is trained for."}
      - {name: feature, description: "The feature, as model.column."}
      - name: importance
        description: Its share of the split gain or of the mean absolute contribution, averaged over the head's rankers.

  - name: ablation
    description: >-
      One row per task, list and feature group: what the first ranker loses on test when it is retrained without the
      group. Empty until `basketry evaluate --ablation` has run on trained rankers.
    data_tests: [{basketry.grain: {arguments: {columns: [task, list, feature_group]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: feature_group, description: '{{ doc("basketry", "feature_group") }}'}
      - {name: with_group, description: "The headline metric with every feature, averaged over 3 seeds."}
      - name: without_group
        description: The same without the group's features and the ranks of the candidate sources that read them.
      - {name: loss, description: with_group minus without_group.}
      - {name: loss_low, description: "The lower bound of the 95% interval of the loss, over users and seeds."}
      - {name: loss_high, description: The upper bound of that interval.}
