-- One row per snapshot and product that the business rules forbid for everyone. Today's stock says nothing about past
-- weeks, so availability holds for the live snapshot alone.
select
    snapshots.snapshot_id,
    catalogue.product_key
from {{ ref('snapshots') }} as snapshots
cross join {{ ref('catalogue') }} as catalogue
cross join {{ ref('settings') }} as settings
left join {{ ref('product_totals') }} as totals
    on snapshots.snapshot_id = totals.snapshot_id and catalogue.product_key = totals.product_key
where
    catalogue.is_blocked
    or (not catalogue.is_available and snapshots.snapshot_id = 0)
    or coalesce(totals.days_since_last_sale, 2147483647) > settings.unsold_days
