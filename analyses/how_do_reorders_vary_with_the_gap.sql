-- How does the reorder rate vary with the days since the order before?
select
    gap_days,
    count(distinct user_key) as buyer_count,
    round(avg(cast(purchase_number > 1 as int)), 3) as reorder_rate
from {{ ref('population') }}
where snapshot_id = 0 and event_type = 'order' and gap_days <= 60
group by all
having buyer_count >= {{ basketry.get_min_buyer_count() }}
order by gap_days
