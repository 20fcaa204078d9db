{{ config(materialized='view') }}
-- The co-visits, and whether each may be published.
select
    covisits.*,
    buyers.buyer_count,
    {{ basketry.cast_to_float('case when buyers.buyer_count is not null and not catalogue.is_blocked then 1 end') }}
        as is_publishable
from {{ ref('covisits') }} as covisits
inner join {{ ref('catalogue') }} as catalogue on covisits.product_key = catalogue.product_key
left join {{ ref('covisit_buyers') }} as buyers
    on covisits.snapshot_id = 0 and covisits.product_key = buyers.product_key and covisits.other_key = buyers.other_key
