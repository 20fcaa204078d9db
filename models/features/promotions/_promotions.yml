models:
  - name: known_promotions
    description: >-
      One row per snapshot, period, product and kind of promotion that the snapshot's queries may see. Empty unless
      dated events come with a promotions file (--promotions).
    data_tests: [{basketry.grain: {arguments: {columns: [snapshot_id, periods_ago, product_key, kind]}}}]
    columns:
      - {name: snapshot_id, description: '{{ doc("basketry", "snapshot_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: periods_ago, description: "-1 for the horizon_days from the cutoff, and 0 to 7 for the periods before."}
      - {name: kind, description: "The promotion's label, or an empty string."}
      - {name: exposure, description: "Reach times the share of the period's days, summed over entries, up to 1."}
      - {name: discount, description: The highest discount among those entries.}

  - name: product_promotions
    description: >-
      One row per snapshot and product with a planned or recent promotion. An intensity is exposure times the estimated
      effect of the promotion's kind, summed over kinds.
    columns:
      - {name: planned_exposure, description: The highest exposure of any kind in the horizon.}
      - {name: planned_discount, description: The highest discount in the horizon.}
      - {name: planned_intensity, description: The intensity in the horizon.}
      - {name: last_period_intensity, description: The intensity in the last period.}
      - {name: past_intensity_sum, description: The sum of the intensities of the last 8 periods.}
      - name: intensity_change
        description: The planned intensity minus the past mean, which has a half-life of 1.5 periods.
      - name: promoted_orders
        description: Its orders per period, weighted by intensity and smoothed towards its usual orders.
      - {name: promoted_uplift, description: "Those over its usual orders, smoothed."}
      - {name: planned_demand, description: The planned intensity times the smoothed promoted orders.}
