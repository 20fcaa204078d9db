# Features that depend on the seed products: the open cart or session, or what a task declares in their place. Each
# column declares an aggregate, over the seed products, of a weight (a column of seed_products) times a score. The macro
# select_declared_aggregates turns these into SQL, and the request path reads the same declarations.
#
# `kind` says where the scores come from:
#   cart           no candidate is involved; the score is a column of `source` for the seed product
#   same_product   the seed product is the candidate
#   same_group     the seed product shares the candidate's group in one of `slots`
#   pairs          the table `pairs` has a row from the seed's `key` to the candidate
#   embedding      the cosine of their vectors
#   baskets        the seeds select baskets through `index`; a weight is then a basket's similarity, vote or vote_share,
#                  and a score is a column of its `lines`. A similarity sums the index's weights times the seed weight
#                  that `seed_weights` names for the task's basket_kind, and a vote is its power `vote_exponent`. With
#                  `baskets_per_neighbour`, only that many times neighbour_count of the most similar baskets vote.
models:
  - name: cart_stats
    description: One row per query with a cart or session so far.
    config:
      meta:
        kind: cart
        grain: [query_id]
        group: cart
        tasks: [cart, session]
    columns:
      - name: events
        description: Its events, or for a cart its products.
        config: {meta: {aggregate: sum, weight: unit}}
      - name: distinct_products
        description: Its distinct products.
        config: {meta: {aggregate: sum, weight: is_latest}}
      - name: clicks
        description: Its clicks.
        config: {meta: {aggregate: sum, weight: is_click}}
      - name: bought_share
        description: The share of its events whose product the user has bought before.
        config: {meta: {aggregate: sum, weight: inverse_size, source: user_product_counts, score: is_bought}}
      - name: carts
        description: Its adds to the cart.
        config: {meta: {aggregate: sum, weight: is_cart}}
      - name: orders
        description: Its ordered products.
        config: {meta: {aggregate: sum, weight: is_order}}
      - name: duration_seconds
        description: The seconds from its first event to its last.
        config: {meta: {aggregate: max, weight: seconds_ago}}
      - name: min_dwell_seconds
        description: The shortest time between two of its events.
        config: {meta: {aggregate: min, weight: dwell_seconds}}
      - name: last_funnel_stage
        description: Whether its last event is a click (1), an add to the cart (2) or an order (3).
        config: {meta: {aggregate: max, weight: last_funnel_stage}}
      - name: mean_repeat_count
        description: The user's mean decayed count of those of its products that they have bought.
        config: {meta: {aggregate: avg, weight: unit, source: user_product_counts, score: count_decayed_6_orders}}
      - name: min_orders_since_bought
        description: The fewest orders since the user bought any of its products.
        config: {meta: {aggregate: min, weight: unit, source: user_product_counts, score: orders_since_last}}
      - name: mean_price
        description: The mean usual price of its products.
        config: {meta: {aggregate: avg, weight: unit, source: product_stats, score: usual_price}}
      - name: mean_sales_share
        description: Their mean share of recent sales.
        config: {meta: {aggregate: avg, weight: unit, source: product_stats, score: slow_sales_share}}
      - name: mean_trend
        description: The mean of their recent over their older sales.
        config: {meta: {aggregate: avg, weight: unit, source: product_stats, score: fast_over_slow_sales}}
      - name: mean_order_size
        description: The mean size of the orders that hold them.
        config: {meta: {aggregate: avg, weight: unit, source: product_stats, score: mean_order_size}}

  - name: cart_product_scores
    description: One row per query and product in its cart or session so far.
    config:
      meta:
        kind: same_product
        group: cart
        tasks: [session]
    columns:
      - name: events
        description: Its events.
        config: {meta: {aggregate: sum, weight: unit}}
      - name: clicks
        description: Its clicks.
        config: {meta: {aggregate: sum, weight: is_click}}
      - name: carts
        description: Its adds to the cart.
        config: {meta: {aggregate: sum, weight: is_cart}}
      - name: steps_ago
        description: The events since its latest.
        config: {meta: {aggregate: min, weight: steps_ago}}
      - name: first_steps_ago
        description: The events since its first.
        config: {meta: {aggregate: max, weight: steps_ago}}
      - name: cart_steps_ago
        description: The events since it was last added to the cart.
        config: {meta: {aggregate: min, weight: cart_steps_ago}}
      - name: order_steps_ago
        description: The events since it was last ordered.
        config: {meta: {aggregate: min, weight: order_steps_ago}}
      - name: seconds_ago
        description: The seconds from its latest event to the session's.
        config: {meta: {aggregate: min, weight: seconds_ago}}
      - name: dwell_seconds
        description: The seconds from each of its events to the next event, summed.
        config: {meta: {aggregate: sum, weight: dwell_seconds}}
      - name: recency
        description: Its events, with a half-life of 3 steps.
        config: {meta: {aggregate: sum, weight: recency}}
      - name: typed_recency
        description: Its clicks, adds and orders at weights 1, 6 and 3, with a half-life of 10 steps.
        config: {meta: {aggregate: sum, weight: typed_recency}}

  - name: cart_group_scores
    description: One row per query and group of products that its cart or session so far touches.
    config:
      meta:
        kind: same_group
        grain: [query_id, group_key]
        slots: [category, department, variant_group, attribute_1]
        group: cart
        tasks: [cart, session]
    columns:
      - name: events
        description: Its events in the group.
        config: {meta: {aggregate: sum, weight: unit}}
      - name: steps_ago
        description: The events since its latest in the group.
        config: {meta: {aggregate: min, weight: steps_ago}}

  - name: rule_scores
    description: One row per query and product that an association rule leads to from its seed products.
    config:
      meta:
        kind: pairs
        pairs: product_rules
        group: rules
        tasks: [next_period, cart]
        optional_tasks: [next_basket, session]
        extra: rules
        non_features: [reason_steps_ago]
    columns:
      - name: rules
        description: The seed products that have a rule to it.
        config: {meta: {aggregate: sum, weight: unit}}
      - name: rule_score
        description: The sum of confidence times lift.
        config: {meta: {aggregate: sum, weight: unit, score: confidence_lift}}
      - name: strength
        description: The sum of squared cosine, cubed confidence and a fiftieth of the confidence.
        config: {meta: {aggregate: sum, weight: unit, score: strength}}
      - name: confidence_sum
        description: The sum of recency-weighted confidence, each over the root of the seed's rank.
        config: {meta: {aggregate: sum, weight: inverse_sqrt_rank, score: recent_confidence}}
      - name: confidence_mean
        description: Its mean over all seed products.
        config: {meta: {aggregate: sum, weight: inverse_size, score: recent_confidence}}
      - name: confidence_max
        description: Its maximum.
        config: {meta: {aggregate: max, weight: unit, score: recent_confidence}}
      - name: reverse_confidence_max
        description: The highest confidence of the reverse rule.
        config: {meta: {aggregate: max, weight: unit, score: reverse_confidence}}
      - name: cosine_max
        description: The highest cosine.
        config: {meta: {aggregate: max, weight: unit, score: cosine}}
      - name: recent_cosine_sum
        description: The sum of cosines, with a half-life of 3 steps.
        config: {meta: {aggregate: sum, weight: recency, score: cosine}}
      - name: reason_steps_ago
        description: The latest seed product whose rule may be published as a reason.
        config: {meta: {aggregate: min, weight: steps_ago, score: is_publishable}}

  - name: completion_scores
    description: One row per query and product that the EASE coefficients of its seed products point to.
    config:
      meta:
        kind: pairs
        pairs: basket_coefficients
        group: completion
        tasks: [cart]
    columns:
      - name: coefficient_sum
        description: The sum of the coefficients.
        config: {meta: {aggregate: sum, weight: unit, score: coefficient}}
      - name: coefficient_scaled
        description: That sum over the root of the cart's size.
        config: {meta: {aggregate: sum, weight: inverse_sqrt_size, score: coefficient}}
      - name: coefficient_max
        description: The highest coefficient.
        config: {meta: {aggregate: max, weight: unit, score: coefficient}}

  - name: covisit_scores
    description: One row per query and product that is co-visited with its seed products. Sums have a half-life of 3 steps.
    config:
      meta:
        kind: pairs
        pairs: covisit_pairs
        group: covisitation
        tasks: [session]
        non_features: [reason_steps_ago]
    columns:
      - name: seeds
        description: The seed products that it is co-visited with.
        config: {meta: {aggregate: sum, weight: is_latest}}
      - name: strength
        description: The sum of the combined rate.
        config: {meta: {aggregate: sum, weight: recency, score: strength}}
      - name: click_sum
        description: The sum of the click rate, without decay.
        config: {meta: {aggregate: sum, weight: unit, score: click}}
      - name: click_max
        description: The highest click rate.
        config: {meta: {aggregate: max, weight: unit, score: click}}
      - name: buy_from_last
        description: The buy rate from the last event's product.
        config: {meta: {aggregate: max, weight: is_last, score: buy}}
      - name: buy_to_buy_sum
        description: The sum of the buy-to-buy rate.
        config: {meta: {aggregate: sum, weight: recency, score: buy_to_buy}}
      - name: buy_to_buy_from_bought
        description: Its sum over the products added or ordered, without decay.
        config: {meta: {aggregate: sum, weight: is_bought, score: buy_to_buy}}
      - name: forward_sum
        description: The sum of the forward rate.
        config: {meta: {aggregate: sum, weight: recency, score: forward}}
      - name: forward_from_last
        description: The forward rate from the last event's product.
        config: {meta: {aggregate: max, weight: is_last, score: forward}}
      - name: next_step_sum
        description: The sum of the next-step rate, with a half-life of 1 step.
        config: {meta: {aggregate: sum, weight: fast_recency, score: next_step}}
      - name: next_step_from_last
        description: The next-step rate from the last event's product.
        config: {meta: {aggregate: max, weight: is_last, score: next_step}}
      - name: near_in_steps_sum
        description: The sum of the rate weighted by distance in steps.
        config: {meta: {aggregate: sum, weight: recency, score: near_in_steps}}
      - name: near_in_steps_from_last
        description: That rate from the last event's product.
        config: {meta: {aggregate: max, weight: is_last, score: near_in_steps}}
      - name: near_in_steps_from_second_last
        description: That rate from the product of the event before.
        config: {meta: {aggregate: max, weight: is_second_last, score: near_in_steps}}
      - name: near_in_time_sum
        description: The sum of the rate weighted by distance in time.
        config: {meta: {aggregate: sum, weight: recency, score: near_in_time}}
      - name: reverse_near_sum
        description: The sum of the rate by distance in steps, per visit of the candidate.
        config: {meta: {aggregate: sum, weight: recency, score: reverse_near}}
      - name: cosine_sum
        description: The sum of the cosines between their visits.
        config: {meta: {aggregate: sum, weight: recency, score: cosine}}
      - name: cosine_max
        description: The highest of those cosines.
        config: {meta: {aggregate: max, weight: unit, score: cosine}}
      - name: reason_steps_ago
        description: The latest seed product whose pair may be published as a reason.
        config: {meta: {aggregate: min, weight: steps_ago, score: is_publishable}}

  - name: markov_scores
    description: One row per query and product that tends to be added straight after its seed products.
    config:
      meta:
        kind: pairs
        pairs: product_transitions
        group: markov
        tasks: []
        optional_tasks: [next_basket, cart]
        extra: markov
    columns:
      - name: from_whole_cart
        description: The sum of the transition probabilities.
        config: {meta: {aggregate: sum, weight: unit, score: probability}}
      - name: from_last_two
        description: Their sum from the last two products.
        config: {meta: {aggregate: sum, weight: is_last_two, score: probability}}
      - name: from_last
        description: The probability from the last product.
        config: {meta: {aggregate: max, weight: is_last, score: probability}}

  - name: position_scores
    description: One row per query and product that tends to be added at the next position of its cart.
    config:
      meta:
        kind: pairs
        pairs: position_probabilities
        key: position
        group: markov
        tasks: []
        optional_tasks: [next_basket, cart]
        extra: markov
    columns:
      - name: probability
        description: Its probability at that position.
        config: {meta: {aggregate: max, weight: is_last, score: probability}}

  - name: succession_scores
    description: One row per query and product that tends to come one order after its seed products.
    config:
      meta:
        kind: pairs
        pairs: order_successions
        group: successions
        tasks: [next_basket]
    columns:
      - name: share_sum
        description: Its mean share of what follows each seed product.
        config: {meta: {aggregate: sum, weight: inverse_size, score: share}}
      - name: share_max
        description: Its highest share.
        config: {meta: {aggregate: max, weight: unit, score: share}}

  - name: neighbour_scores
    description: One row per query and product that the recent buyers of its seed products also bought.
    config:
      meta:
        kind: pairs
        pairs: recent_pairs
        group: neighbours
        tasks: []
        optional_tasks: [next_period]
        extra: neighbours
    columns:
      - name: cosine_sum
        description: The sum of the cosines, each over the seed's rank.
        config: {meta: {aggregate: sum, weight: inverse_rank, score: cosine}}

  - name: embedding_neighbour_scores
    description: One row per query and product that is near its seed products in an embedding.
    config:
      meta:
        kind: pairs
        pairs: product_neighbours
        group: embeddings
        tasks: []
        optional_tasks: [next_period, cart, session]
        extra: embeddings
    columns:
      - name: similarity_sum
        description: The sum of the cosines, each over the seed's rank.
        config: {meta: {aggregate: sum, weight: inverse_rank, score: similarity}}

  - name: cart_embedding_scores
    description: One row per candidate, with its weighted mean cosine with the seed products. Skip-gram needs the extra `embeddings`.
    config:
      materialized: view
      meta:
        kind: embedding
        group: embeddings
        tasks: [cart, session]
    columns:
      - name: factorization_cosine
        description: The mean cosine in the factorization, each seed over the root of its rank.
        config: {meta: {aggregate: avg, weight: inverse_sqrt_rank, score: factorization}}
      - name: factorization_cosine_from_last
        description: The cosine with the last product there.
        config: {meta: {aggregate: avg, weight: is_last, score: factorization}}
      - name: skip_gram_cosine
        description: The mean cosine in the skip-gram embedding, with a half-life of 1 step.
        config: {meta: {aggregate: avg, weight: fast_recency, score: skip_gram}}

  - name: similar_basket_scores
    description: One row per query and product in the orders or visits that are most like its seed products.
    config:
      meta:
        kind: baskets
        index: basket_index
        lines: indexed_baskets
        seed_weights: {order: unit, visit: recency}
        baskets_per_neighbour: 2
        vote_exponent: 2
        group: similar_baskets
        tasks: [cart, session]
    columns:
      - name: vote_share
        description: The share of the votes, which are squared similarities, of the baskets that hold it.
        config: {meta: {aggregate: sum, weight: vote_share}}
      - name: similarity_sum
        description: The sum of their similarities.
        config: {meta: {aggregate: sum, weight: similarity}}
      - name: similarity_max
        description: The highest of their similarities.
        config: {meta: {aggregate: max, weight: similarity}}

  - name: own_basket_scores
    description: One row per query and product that the user has bought together with its seed products.
    config:
      meta:
        kind: baskets
        index: own_basket_lines
        lines: own_basket_lines
        seed_weights: {order: unit, visit: unit}
        vote_exponent: 2
        group: own_baskets
        tasks: [cart]
    columns:
      - name: vote_share
        description: The share of the votes, which are squared similarities, of the user's orders that hold it.
        config: {meta: {aggregate: sum, weight: vote_share}}
      - name: vote_sum
        description: The sum of those votes.
        config: {meta: {aggregate: sum, weight: vote}}
      - name: recent_similarity_sum
        description: The sum of their similarities, with a half-life of 10 orders.
        config: {meta: {aggregate: sum, weight: similarity, score: recency}}
      - name: similarity_max
        description: The highest of their similarities.
        config: {meta: {aggregate: max, weight: similarity}}

  - name: user_embedding_scores
    description: One row per candidate. It depends on the user alone, but has too many rows to be precomputed.
    config:
      materialized: view
      meta: {kind: user_embedding, group: embeddings, tasks: [next_period, next_basket, cart]}
    columns:
      - name: factorization_score
        description: The dot product of the user's and the product's factors.
