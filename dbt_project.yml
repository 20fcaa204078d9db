name: basketry
version: "0.2.0"
profile: basketry
require-dbt-version: [">=1.12.0", "<2.0.0"]

# workspace/models holds a shop's own features and candidate sources.
model-paths: [models, workspace/models]
test-paths: [tests]
clean-targets: [target, logs]

flags:
  send_anonymous_usage_stats: false

on-run-start:
  - "{{ basketry.create_missing_sources() }}"

# These declarations span several models. The SQL and the request path both read them.
vars:
  basketry:
    # Each has a directory in models/tasks.
    tasks: [next_period, next_basket, cart, session]
    # The tasks that are asked about an open cart or session.
    live_tasks: [cart, session]

    # Candidate sources, each the model source_<name>: those that all users of a segment share, and those of one user.
    shared_sources: [best_sellers, popular, viewed, rising, segment, promoted]
    profile_sources: [repurchase, browsed, unbought, category, variants, factorization, similar]
    # Sources that rank by a pair aggregate, as model.column.
    pair_sources:
      cart: cart_product_scores.typed_recency
      rules: rule_scores.strength
      completion: completion_scores.coefficient_sum
      covisitation: covisit_scores.strength
      similar_baskets: similar_basket_scores.vote_share
      markov: markov_scores.from_whole_cart
      successions: succession_scores.share_sum
      neighbours: neighbour_scores.cosine_sum
      embeddings: embedding_neighbour_scores.similarity_sum

    # Strategies that need no training. A product gets the first tier in which it has a value, and a tier is a
    # weighted sum of columns. `extra` names the entry of training.extras that enables the strategy.
    strategies:
      best_sellers:
        tasks: [next_period, next_basket, cart, session]
        tiers: [{product_ranks.best_seller_score: 1}]
      decayed_frequency:
        tasks: [next_period, next_basket, cart, session]
        tiers:
          - {cart_product_scores.typed_recency: 1}
          - {user_product_counts.decayed_frequency: 1}
          - {product_ranks.best_seller_score: 1}
      session_rules:
        tasks: [session]
        tiers:
          - {cart_product_scores.typed_recency: 1}
          - {covisit_scores.strength: 1}
          - {product_ranks.best_seller_score: 1}
      repurchase:
        tasks: [next_period]
        extra: baselines
        tiers: [{user_product_counts.repurchase_score: 1}, {product_ranks.best_seller_score: 1}]
      repurchase_neighbours:
        tasks: [next_period]
        extra: neighbours
        tiers:
          - {user_product_counts.repurchase_score: 1}
          - {neighbour_scores.cosine_sum: 1}
          - {product_ranks.best_seller_score: 1}
      popularity:
        tasks: [next_basket, cart]
        extra: baselines
        tiers: [{product_ranks.popularity_score: 1}]
      personal:
        tasks: [next_basket, cart]
        extra: baselines
        tiers: [{user_product_counts.reorder_score: 1}, {product_ranks.popularity_score: 1}]
      rules:
        tasks: [next_basket, cart]
        extra: rules
        tiers: [{rule_scores.rule_score: 1}, {user_product_counts.reorder_score: 1}, {product_ranks.popularity_score: 1}]
      cold_start:
        tasks: [next_basket, cart]
        extra: rules
        tiers: [{rule_scores.rule_score: 1}, {product_ranks.popularity_score: 1}]
      markov:
        tasks: [next_basket, cart]
        extra: markov
        tiers:
          - markov_scores.from_last_two: 1
            position_scores.probability: 0.4
            user_product_counts.reorder_score: 0.25
          - {product_ranks.popularity_score: 1}

    # Reasons that come from a pair aggregate, whose value is the steps_ago of the seed product that the reason is
    # about. The first that has a value applies. Those with `precedes_history` come before the user's own purchases.
    pair_reasons:
      ordered_in_visit: {column: cart_product_scores.order_steps_ago, precedes_history: true}
      in_cart: {column: cart_product_scores.cart_steps_ago, precedes_history: true}
      viewed_in_visit: {column: cart_product_scores.steps_ago, precedes_history: true}
      viewed_together: {column: covisit_scores.reason_steps_ago, precedes_history: false}
      bought_together: {column: rule_scores.reason_steps_ago, precedes_history: false}

seeds:
  basketry:
    # The hook above reads the seed shop, so that `dbt run` needs no `dbt seed` first.
    +enabled: false

models:
  basketry:
    +materialized: partitioned_table
    +persist_docs:
      relation: "{{ (target.type == 'duckdb') | as_bool }}"
      columns: "{{ (target.type == 'duckdb') | as_bool }}"
    # Intermediate models are in a schema of their own, so that `show tables` lists the documented ones alone. Those
    # set `schema: none`.
    staging:
      +materialized: ephemeral
    core:
      +schema: internal
    tasks:
      +schema: internal
    # A model in a directory with a grain is joined to the candidates on it. Every other column is a feature.
    features:
      +schema: internal
      product:
        +meta: {grain: [snapshot_id, product_key]}
      user:
        +meta: {grain: [query_id], partition_by: profile}
      user_product:
        +meta: {grain: [query_id, product_key], partition_by: profile}
      context:
        +meta: {grain: [query_id, product_key], partition_by: query}
    candidates:
      +schema: internal
      sources:
        +materialized: view
    # Without a campaign rule in the recipe, these tables are empty and their SQL is not executed.
    campaigns:
      +schema: internal
      +meta: {tasks: [], optional_tasks: [next_period, next_basket, cart, session], extra: campaign_rules}
    training:
      +schema: internal
    marts:
      analyst:
        +materialized: view
      lists:
        +schema: internal
