-- The best-sellers that the user has never bought, varied as the business rules ask. This source keeps lists full, so
-- it looks as far down as the user's own and excluded products reach.
with skipped as (
    select
        query_id,
        product_key
    from {{ ref('user_product_counts') }}
    where {{ basketry.in_query_partition('query_id') }}
    union all
    select query_id, product_key from {{ ref('user_exclusions') }} where {{ basketry.in_query_partition('query_id') }}
),

bounds as (
    select
        queries.query_id,
        queries.snapshot_id,
        (select max(quota) from {{ ref('source_quotas') }} where source = 'unbought') as quota,
        count(skipped.product_key) as skipped_count
    from {{ ref('queries') }} as queries
    left join skipped on queries.query_id = skipped.query_id
    group by queries.query_id, queries.snapshot_id
),

skipped_ranks as (
    select
        skipped.query_id,
        ranks.varied_rank
    from skipped
    inner join bounds on skipped.query_id = bounds.query_id
    inner join {{ ref('product_ranks') }} as ranks
        on bounds.snapshot_id = ranks.snapshot_id and skipped.product_key = ranks.product_key
    where ranks.varied_rank <= bounds.quota + bounds.skipped_count
),

depths as (
    select
        bounds.query_id,
        bounds.snapshot_id,
        bounds.quota + count(skipped_ranks.varied_rank) as depth
    from bounds
    left join skipped_ranks on bounds.query_id = skipped_ranks.query_id
    group by bounds.query_id, bounds.snapshot_id, bounds.quota
),

-- A join on equality is much faster than one on a range.
searched as (
    select
        query_id,
        snapshot_id,
        {{ basketry.unnest_series('depth') }} as varied_rank
    from depths
)

select
    searched.query_id,
    ranks.product_key,
    1 / searched.varied_rank as score
from searched
inner join {{ ref('product_ranks') }} as ranks
    on searched.snapshot_id = ranks.snapshot_id and searched.varied_rank = ranks.varied_rank
left join skipped_ranks
    on searched.query_id = skipped_ranks.query_id and searched.varied_rank = skipped_ranks.varied_rank
where skipped_ranks.query_id is null
