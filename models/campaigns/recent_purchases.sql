{{ config(meta={'partition_by': 'profile'}) }}
-- One row per profile and product that its user bought within recent_purchase_days.
select
    counts.query_id,
    counts.product_key
from {{ ref('user_product_counts') }} as counts
cross join {{ ref('settings') }} as settings
where counts.days_since_last <= settings.recent_purchase_days and {{ basketry.in_query_partition('counts.query_id') }}
