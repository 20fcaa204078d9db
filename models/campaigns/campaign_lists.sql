{{ config(meta={'partition_by': 'live_query'}) }}
-- One row per live query outside the control group, ranked list and rank. Empty unless a campaign rule is set.
select * from {{ ref('campaign_entries') }}
