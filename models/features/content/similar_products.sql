{{ config(meta={'partition_by': 'product'}) }}
-- One row per named product and each of its best matches, with the cosine of their tokens. The best matches that are
-- eligible today are kept too. Features read only the rows with a match_rank, which doesn't depend on today's stock.
{% set MATCH_COUNT %}
    (select least(min(block_size), {{ basketry.get_max_neighbours() }}) from {{ ref('token_blocks') }})
{% endset %}
{% set ORDER_BY = basketry.order_by_score('block_score', 'other_key') %}
with matches as (
    select
        firsts.product_key,
        seconds.product_key as other_key,
        sum(cast(firsts.weight as double) * seconds.weight) as block_score
    from {{ ref('token_blocks') }} as firsts
    inner join {{ ref('token_blocks') }} as seconds
        on firsts.token_key = seconds.token_key and firsts.block_index = seconds.block_index
    where firsts.product_key != seconds.product_key and {{ basketry.in_key_partition('firsts.product_key') }}
    group by all
),

flagged as (
    select
        matches.*,
        ineligible.product_key is null as is_eligible
    from matches
    left join {{ ref('ineligible_products') }} as ineligible
        on ineligible.snapshot_id = 0 and matches.other_key = ineligible.product_key
),

shortlist as (
    select
        *,
        row_number() over (partition by product_key, is_eligible {{ ORDER_BY }}) as shortlist_rank
    from flagged
    qualify shortlist_rank <= {{ basketry.get_max_neighbours() }}
),

-- block_score lacks the shared tokens for which the two products are in different blocks.
rescored as (
    select
        shortlist.product_key,
        shortlist.other_key,
        max(shortlist.block_score) as block_score,
        sum(cast(firsts.weight as double) * seconds.weight) as similarity
    from shortlist
    inner join {{ ref('token_blocks') }} as firsts on shortlist.product_key = firsts.product_key
    inner join {{ ref('token_blocks') }} as seconds
        on shortlist.other_key = seconds.product_key and firsts.token_key = seconds.token_key
    where shortlist.shortlist_rank <= {{ MATCH_COUNT }}
    group by all
),

ranked as (
    select
        *,
        cast(row_number() over (partition by product_key {{ ORDER_BY }}) as int) as overall_rank,
        first_value(similarity) over (partition by product_key {{ ORDER_BY }}) as best_similarity
    from rescored
)

select
    product_key,
    other_key,
    {{ basketry.cast_to_float('similarity') }} as similarity,
    {{ basketry.cast_to_float('similarity / best_similarity') }} as relative_similarity,
    case when overall_rank <= {{ MATCH_COUNT }} then overall_rank end as match_rank
from ranked
