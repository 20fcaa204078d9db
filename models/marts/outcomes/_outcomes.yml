sources:
  - name: run_history
    description: What each published run learns from the runs before it.
    schema: "{{ target.schema }}"
    tables:
      - name: outcomes
        description: >-
          One row per run, task, list, metric, k and experiment group: the published lists, scored against the orders
          that followed. Empty until the input reaches the end of a run's period.
        columns:
          - &run_id {name: run_id, data_type: string, description: The run that published the lists.}
          - &task {name: task, data_type: string, description: '{{ doc("basketry", "task") }}'}
          - {name: list, data_type: string, description: '{{ doc("basketry", "list") }}'}
          - {name: metric, data_type: string, description: "The metric, as in the table metrics."}
          - {name: k, data_type: int, description: '{{ doc("basketry", "k") }}'}
          - {name: value, data_type: double, description: The metric of the published list.}
          - {name: queries, data_type: bigint, description: The number of users that the metric counts.}
          - {name: baseline, data_type: string, description: "The list's baseline strategy, where it was stored."}
          - {name: baseline_value, data_type: double, description: The metric of the baseline's list of the same day.}
          - {name: experiment_group, data_type: string, description: "treated or control. Null without a control group."}
          - &starts_on {name: starts_on, data_type: date, description: "The first day of the period: the run's as_of."}
          - {name: ends_on, data_type: date, description: The last day of the period.}
          - name: is_final
            data_type: boolean
            description: False while the input has no event after ends_on, so that this day may be incomplete.
      - name: outcome_calibration
        description: >-
          One row per run, task and tenth of the published probability. Empty until a run with probabilities has
          outcomes.
        columns:
          - *run_id
          - *task
          - *starts_on
          - {name: bin_start, data_type: double, description: The lower bound of the bin.}
          - {name: products, data_type: bigint, description: The number of pairs of a user and a product.}
          - {name: mean_probability, data_type: double, description: Their mean published probability.}
          - {name: observed_rate, data_type: double, description: The share of them that was bought.}
      - name: experiment_results
        description: >-
          One row per metric of the latest experiment, for each assigned user since assignment. Empty until a run with
          a control_share is followed by later orders.
        columns:
          - {name: metric, data_type: string, description: "purchase_rate, orders or revenue."}
          - {name: verdict, data_type: string, description: "better, worse, undecided, too_few_users or invalid."}
          - {name: treated_mean, data_type: double, description: The mean of the treated users.}
          - {name: control_mean, data_type: double, description: The mean of the control users.}
          - {name: difference, data_type: double, description: "Treated minus control, adjusted by CUPED."}
          - {name: difference_low, data_type: double, description: The lower bound of the 95% confidence sequence.}
          - {name: difference_high, data_type: double, description: Its upper bound.}
          - {name: variance_reduction, data_type: double, description: The share of the variance that CUPED removed.}
          - {name: treated_users, data_type: bigint, description: The number of treated users.}
          - {name: control_users, data_type: bigint, description: The number of control users.}
          - name: sample_ratio_p_value
            data_type: double
            description: The always-valid p-value of the group sizes under control_share. Below 0.001 the verdict is invalid.
          - {name: experiment_salt, data_type: string, description: The salt of the assignment.}
          - {name: starts_on, data_type: date, description: The first day of the experiment.}
          - {name: ends_on, data_type: date, description: The last day that these results count.}
      - name: monitoring
        description: >-
          One row per measure of the latest run, beside that of the run it replaced. Empty until lists are published.
        columns:
          - name: measure
            data_type: string
            description: users, events, products, listed_users, coverage, turnover or feature_drift.
          - {name: subject, data_type: string, description: "The task or the feature that was measured, if any."}
          - {name: value, data_type: double, description: The value in this run.}
          - {name: previous_value, data_type: double, description: The value in the run before.}
          - {name: is_unusual, data_type: boolean, description: Whether the change exceeds the measure's threshold.}
