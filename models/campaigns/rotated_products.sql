{{ config(meta={'partition_by': 'profile'}) }}
-- One row per profile of today, list and product that rotate_after_runs runs have listed since the user last bought it.
select
    profiles.profile_id as query_id,
    listings.task,
    listings.list,
    catalogue.product_key
from {{ source('results', 'repeated_listings') }} as listings
inner join {{ ref('profiles') }} as profiles on listings.user_id = profiles.user_id and profiles.snapshot_id = 0
inner join {{ ref('catalogue') }} as catalogue on listings.product_id = catalogue.product_id
left join {{ ref('user_product_counts') }} as counts
    on
        profiles.profile_id = counts.query_id
        and catalogue.product_key = counts.product_key
        and {{ basketry.in_query_partition('counts.query_id') }}
where
    coalesce(counts.days_since_last > listings.days_ago, true)
    and {{ basketry.in_query_partition('profiles.profile_id') }}
