sources:
  - name: inputs
    description: What `basketry load` writes, or a parent dbt project supplies.
    schema: "{{ target.schema }}"
    tables:
      - name: events
        description: One row per input line kept.
        columns: &event_columns
          - {name: user_id, data_type: string, description: '{{ doc("basketry", "user_id") }}'}
          - {name: product_id, data_type: string, description: '{{ doc("basketry", "product_id") }}'}
          - name: occurred_at
            data_type: timestamp
            description: The time of the event on the shop's clock. Null for undated orders.
          - name: order_number
            data_type: int
            description: For undated orders, the order's number among the user's orders.
          - name: days_since_prior_order
            data_type: double
            description: For undated orders, the days since the user's previous order.
          - {name: order_id, data_type: string, description: '{{ doc("basketry", "order_id") }}'}
          - {name: session_id, data_type: string, description: '{{ doc("basketry", "session_id") }}'}
          - {name: event_type, data_type: string, description: '{{ doc("basketry", "event_type") }}'}
          - {name: quantity, data_type: double, description: '{{ doc("basketry", "quantity") }}'}
          - {name: price, data_type: double, description: '{{ doc("basketry", "price") }}'}
          - {name: position, data_type: int, description: '{{ doc("basketry", "position") }}'}
          - {name: channel, data_type: string, description: '{{ doc("basketry", "channel") }}'}
          - {name: weekday, data_type: int, description: '{{ doc("basketry", "weekday") }}'}
          - {name: hour, data_type: int, description: '{{ doc("basketry", "hour") }}'}
      - name: live_events
        description: >-
          The open carts, the sessions so far, or the orders known only by their context. Empty without a live input
          (--live).
        columns: *event_columns
      - name: products
        description: One row per product. Empty without a products file or product columns in the events.
        columns:
          - {name: product_id, data_type: string, description: '{{ doc("basketry", "product_id") }}'}
          - {name: name, data_type: string, description: '{{ doc("basketry", "name") }}'}
          - {name: category, data_type: string, description: '{{ doc("basketry", "category") }}'}
          - {name: department, data_type: string, description: '{{ doc("basketry", "department") }}'}
          - {name: variant_group, data_type: string, description: '{{ doc("basketry", "variant_group") }}'}
          - {name: is_available, data_type: boolean, description: '{{ doc("basketry", "is_available") }}'}
          - {name: image, data_type: string, description: '{{ doc("basketry", "image") }}'}
          - {name: price, data_type: double, description: '{{ doc("basketry", "list_price") }}'}
          - {name: cost, data_type: double, description: '{{ doc("basketry", "cost") }}'}
      - name: promotions
        description: One row per planned promotion of a product. Empty without a promotions file (--promotions).
        columns:
          - {name: product_id, data_type: string, description: '{{ doc("basketry", "product_id") }}'}
          - {name: starts_on, data_type: date, description: The first day of the promotion.}
          - {name: ends_on, data_type: date, description: The last day of the promotion.}
          - {name: kind, data_type: string, description: Any label for the kind of promotion.}
          - {name: reach, data_type: double, description: The share of shops or customers that it reaches.}
          - {name: discount, data_type: double, description: "The discount, as a share of the price."}
      - name: excluded_pairs
        description: >-
          One row per user and product that must never be suggested to them. Empty unless the input names excluded
          pairs.
        columns:
          - {name: user_id, data_type: string, description: '{{ doc("basketry", "user_id") }}'}
          - {name: product_id, data_type: string, description: '{{ doc("basketry", "product_id") }}'}
      - name: product_attributes
        description: One row per product and other attribute. Empty unless the products file has further columns.
        columns:
          - {name: product_id, data_type: string, description: '{{ doc("basketry", "product_id") }}'}
          - {name: attribute, data_type: string, description: '{{ doc("basketry", "attribute") }}'}
          - {name: value, data_type: string, description: '{{ doc("basketry", "attribute_value") }}'}
      - name: users
        description: One row per user in the users file. Empty without a users file (--users).
        columns:
          - {name: user_id, data_type: string, description: '{{ doc("basketry", "user_id") }}'}
          - {name: age, data_type: double, description: '{{ doc("basketry", "age") }}'}
          - name: sample_position
            data_type: bigint
            description: The user's position in a competition's sample submission.
      - name: user_attributes
        description: One row per user and other attribute. Empty unless the users file has further columns.
        columns:
          - {name: user_id, data_type: string, description: '{{ doc("basketry", "user_id") }}'}
          - {name: attribute, data_type: string, description: '{{ doc("basketry", "attribute") }}'}
          - {name: value, data_type: string, description: '{{ doc("basketry", "attribute_value") }}'}
      - name: load_counts
        description: How many input rows were read, kept and left out, and why.
        columns:
          - {name: outcome, data_type: string, description: "read, kept, left_out, or noted for a count within the kept rows."}
          - {name: reason, data_type: string, description: "Why the rows were left out or noted."}
          - {name: row_count, data_type: bigint, description: The number of rows.}
      - name: recipe
        description: One row per setting of the recipe that SQL needs; a list has a row for each item.
        columns:
          - {name: name, data_type: string, description: The name of the setting.}
          - {name: value, data_type: string, description: "Its value, as text."}
      - name: rejected_rows
        description: One row per input line that could not be read. Empty unless the recipe lets a load skip bad rows.
        columns:
          - {name: file, data_type: string, description: The input file.}
          - {name: line, data_type: bigint, description: The line number in that file.}
          - {name: column_name, data_type: string, description: The column that could not be read.}
          - {name: value, data_type: string, description: "Its value, as text."}
          - {name: reason, data_type: string, description: Why the line was rejected.}
      - name: journal
        description: One row per fact that a stage records for the later ones. Empty if only plain dbt has run.
        columns:
          - {name: name, data_type: string, description: The name of the fact.}
          - {name: value, data_type: string, description: "Its value, as JSON."}

  - name: fitted
    description: What Python fits from `population` for each snapshot, or collects from the workspace's own models.
    schema: "{{ target.schema }}_internal"
    tables:
      - name: product_vectors
        description: One row per snapshot and product, with its factors and its unit vector in each embedding.
        columns:
          - {name: snapshot_id, data_type: int}
          - {name: product_key, data_type: int}
          - {name: factors, data_type: "float[]"}
          - {name: factorization, data_type: "float[]"}
          - {name: skip_gram, data_type: "float[]"}
      - name: user_vectors
        description: One row per snapshot and user, with their factors.
        columns:
          - {name: snapshot_id, data_type: int}
          - {name: user_key, data_type: int}
          - {name: factors, data_type: "float[]"}
      - name: product_neighbours
        description: One row per snapshot, product and nearest neighbour by cosine in either embedding.
        columns:
          - {name: snapshot_id, data_type: int}
          - {name: product_key, data_type: int}
          - {name: other_key, data_type: int}
          - {name: similarity, data_type: float}
      - name: basket_coefficients
        description: One row per group snapshot, product and other product with one of its highest EASE coefficients.
        columns:
          - {name: snapshot_id, data_type: int}
          - {name: product_key, data_type: int}
          - {name: other_key, data_type: int}
          - {name: coefficient, data_type: float}
      - name: user_suggestions
        description: One row per snapshot, user and unbought product with a high factorization score.
        columns:
          - {name: snapshot_id, data_type: int}
          - {name: user_key, data_type: int}
          - {name: product_key, data_type: int}
          - {name: score, data_type: float}
      - name: custom_candidates
        description: One row per source of the workspace's own, profile and product that it proposes.
        columns:
          - {name: source, data_type: string}
          - {name: query_id, data_type: int}
          - {name: product_key, data_type: int}
          - {name: score, data_type: float}

  - name: results
    description: What Python writes back after training.
    schema: "{{ target.schema }}_internal"
    tables:
      - name: build_parameters
        description: The parameters that the saved rankers were trained with. Those of one task name it.
        columns:
          - {name: task, data_type: string}
          - {name: name, data_type: string}
          - {name: value, data_type: string}
      - name: scores
        description: One row per query, list, strategy and rank. In a set, a null product_key is "None".
        columns:
          - {name: query_id, data_type: int}
          - {name: list, data_type: string}
          - {name: strategy, data_type: string}
          - {name: list_rank, data_type: int}
          - {name: product_key, data_type: int}
          - {name: score, data_type: float}
          - {name: probability, data_type: float}
      - name: scored_strategies
        description: One row per task, list and strategy that has scores. A custom one was written back by `add_scores`.
        columns:
          - {name: task, data_type: string}
          - {name: list, data_type: string}
          - {name: strategy, data_type: string}
          - {name: is_custom, data_type: boolean}
          - {name: only_fold, data_type: string, description: The fold of a strategy that has scores for only one.}
      - name: probabilities
        description: One row per query and candidate bought before, with its calibrated probability.
        columns:
          - {name: query_id, data_type: int}
          - {name: product_key, data_type: int}
          - {name: probability, data_type: float}
      - name: choices
        description: One row per task and list, with the strategy to publish and any tuned threshold.
        columns:
          - {name: task, data_type: string}
          - {name: list, data_type: string}
          - {name: strategy, data_type: string}
          - {name: threshold, data_type: double}
      - name: ranker_metrics
        description: ROC-AUC and average precision of each head's rankers on validation.
        columns:
          - {name: task, data_type: string}
          - {name: head, data_type: string}
          - {name: strategy, data_type: string}
          - {name: metric, data_type: string}
          - {name: value, data_type: double}
      - name: importances
        description: One row per task, head, ranker and feature.
        columns:
          - {name: task, data_type: string}
          - {name: head, data_type: string}
          - {name: strategy, data_type: string}
          - {name: feature, data_type: string}
          - {name: feature_group, data_type: string}
          - {name: importance, data_type: double}
      - name: ablation_results
        description: One row per task, list and feature group, after `evaluate --ablation`.
        columns:
          - {name: task, data_type: string}
          - {name: list, data_type: string}
          - {name: feature_group, data_type: string}
          - {name: with_group, data_type: double}
          - {name: without_group, data_type: double}
          - {name: loss_low, data_type: double}
          - {name: loss_high, data_type: double}
      - name: campaign_results
        description: One row per task, ranked list and campaign rule, with its headline metric on test.
        columns:
          - {name: task, data_type: string}
          - {name: list, data_type: string}
          - {name: rule, data_type: string}
          - {name: value, data_type: double}
          - {name: hit_value, data_type: double}
          - {name: queries, data_type: bigint}
      - name: repeated_listings
        description: One row per task, list, user and product that at least rotate_after_runs earlier runs listed.
        columns:
          - {name: task, data_type: string}
          - {name: list, data_type: string}
          - {name: user_id, data_type: string}
          - {name: product_id, data_type: string}
          - {name: days_ago, data_type: int, description: The age of the oldest of the latest rotate_after_runs listings.}
      - name: intervals
        description: The paired bootstrap on test, for each task, list, segment and ordered pair of strategies.
        columns:
          - {name: task, data_type: string}
          - {name: list, data_type: string}
          - {name: segment, data_type: string}
          - {name: strategy, data_type: string}
          - {name: other, data_type: string}
          - {name: users, data_type: int}
          - {name: value, data_type: double}
          - {name: low, data_type: double}
          - {name: high, data_type: double}
          - {name: difference, data_type: double}
          - {name: difference_low, data_type: double}
          - {name: difference_high, data_type: double}
          - {name: lift, data_type: double}
          - {name: lift_low, data_type: double}
          - {name: lift_high, data_type: double}
