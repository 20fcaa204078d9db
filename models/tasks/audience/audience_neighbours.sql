-- One row per window, target, relation and related product: `name` by the cosine of their tokens, and `buyers` by how
-- many of the target's latest buyers have it among their latest products.
{% set NEIGHBOURS = 100 %}
{% set MAX_PRODUCTS_PER_TOKEN = 2000 %}
{% set MAX_BUYERS = 30 %}
{% set MAX_PRODUCTS_PER_BUYER = 200 %}
with target_tokens as (
    select *
    from {{ ref('product_tokens') }}
    where product_key in (select targets.product_key from {{ ref('audience_targets') }} as targets)
),

other_tokens as (
    select *
    from {{ ref('product_tokens') }}
    where token in (select target_tokens.token from target_tokens)
    qualify count(*) over (partition by token) <= {{ MAX_PRODUCTS_PER_TOKEN }}
),

cosines as (
    select
        target_tokens.product_key,
        other_tokens.product_key as other_key,
        sum(cast(target_tokens.weight as double) * other_tokens.weight) as similarity
    from target_tokens
    inner join other_tokens on target_tokens.token = other_tokens.token
    group by all
),

firsts as (
    select window_id, user_key, product_key, days_ago
    from {{ ref('audience_history') }}
    where is_first and is_sampled
),

buyers as (
    select firsts.*
    from firsts
    inner join {{ ref('audience_targets') }} as targets
        on firsts.window_id = targets.window_id and firsts.product_key = targets.product_key
    qualify
        row_number() over (partition by firsts.window_id, firsts.product_key order by firsts.days_ago, firsts.user_key)
        <= {{ MAX_BUYERS }}
),

latest_firsts as (
    select *
    from firsts
    qualify
        row_number() over (partition by window_id, user_key order by days_ago, product_key)
        <= {{ MAX_PRODUCTS_PER_BUYER }}
),

co_purchases as (
    select
        buyers.window_id,
        buyers.product_key,
        firsts.product_key as other_key,
        count(*) as shared_buyers,
        -- A user who buys everything says little about any two products.
        sum(1 / (users.product_count + 1)) as similarity
    from buyers
    inner join {{ ref('audience_users') }} as users
        on buyers.window_id = users.window_id and buyers.user_key = users.user_key
    inner join latest_firsts as firsts on buyers.window_id = firsts.window_id and buyers.user_key = firsts.user_key
    group by all
),

related as (
    select window_id, product_key, 'buyers' as relation, other_key, similarity, shared_buyers from co_purchases
    union all
    select
        targets.window_id, targets.product_key, 'name' as relation, cosines.other_key, cosines.similarity,
        0 as shared_buyers
    from cosines
    inner join {{ ref('audience_targets') }} as targets on cosines.product_key = targets.product_key
),

nearest as (
    select
        related.window_id,
        related.product_key,
        related.relation,
        related.other_key,
        related.shared_buyers,
        stats.buyer_count,
        stats.weight_sum,
        {{ basketry.cast_to_float(
            "related.similarity / case when related.relation = 'name' then 1 else sqrt(stats.buyer_count + 1) end"
        ) }} as score
    from related
    inner join {{ ref('audience_product_stats') }} as stats
        on related.window_id = stats.window_id and related.other_key = stats.product_key
    where related.product_key != related.other_key
    qualify
        row_number() over (
            partition by related.window_id, related.product_key, related.relation
            order by score desc, related.other_key asc
        ) <= {{ NEIGHBOURS }}
)

select
    *,
    -- Summed over all sampled users' decayed purchases, this is 1 for each target and relation.
    score * score / sqrt(buyer_count + 1) / (
        sum(score * score / sqrt(buyer_count + 1) * weight_sum) over (partition by window_id, product_key, relation)
        + 1e-30
    ) as share
from nearest
