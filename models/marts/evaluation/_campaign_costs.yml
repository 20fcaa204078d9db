models:
  - name: campaign_costs
    description: >-
      One row per task, ranked list and campaign rule: what the rule costs on the test fold. Empty unless a campaign
      rule was set when the rankers were trained.
    data_tests: [{basketry.grain: {arguments: {columns: [task, list, rule]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: list, description: '{{ doc("basketry", "list") }}'}
      - {name: k, description: '{{ doc("basketry", "k") }}'}
      - {name: queries, description: '{{ doc("basketry", "query_count") }}'}
      - name: rule
        description: >-
          The recipe's setting, or all for the rules together. Rotation is measured in its worst case, in which a whole
          list is rotated, and is not part of all.
      - {name: metric, description: The list's headline metric.}
      - {name: without_rule, description: The metric of the published strategy without any campaign rule.}
      - {name: with_rule, description: Its metric under this rule.}
      - {name: metric_change, description: "with_rule / without_rule - 1."}
      - name: value_change
        description: >-
          The relative change in the revenue, or with margin_weight the margin, of the hits in the first k ranks. Null
          without prices.
