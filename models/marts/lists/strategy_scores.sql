{{ config(materialized='view') }}
-- One row per list that SQL makes and product that may go in it. A strategy is complete by its own definition: it
-- scores every product of its tiers, whether or not that is among the rankers' candidates.
{% set tier_models = [] %}
{% for declared in var('strategies').values() %}
    {% for tier in declared.tiers %}
        {% for column in tier if column.split('.')[0] not in tier_models + ['user_product_counts', 'product_ranks'] %}
            {% do tier_models.append(column.split('.')[0]) %}
        {% endfor %}
    {% endfor %}
{% endfor %}
with assignments as (
    select * from {{ ref('strategy_assignments') }}
),

asked as (
    select distinct
        query_id,
        profile_id,
        snapshot_id
    from assignments
),

-- A ranking is searched deep enough to fill a list after the query's exclusions, such as a large cart.
depths as (
    select
        asked.query_id,
        asked.profile_id,
        asked.snapshot_id,
        (select list_size from {{ ref('settings') }}) + count(excluded.product_key) as depth
    from asked
    left join {{ ref('query_exclusions') }} as excluded
        on asked.query_id = excluded.query_id and {{ basketry.in_query_partition('excluded.query_id') }}
    group by asked.query_id, asked.profile_id, asked.snapshot_id
),

searched as (
    select
        *,
        {{ basketry.unnest_series('depth') }} as top_rank
    from depths
),

products as (
    select asked.*, counts.product_key
    from asked
    inner join {{ ref('user_product_counts') }} as counts on asked.profile_id = counts.query_id
    where {{ basketry.in_profile_partition('counts.query_id') }}
    union
    select asked.*, unbought.product_key
    from asked
    inner join {{ ref('profile_candidates') }} as unbought on asked.profile_id = unbought.query_id
    where unbought.source = 'unbought' and {{ basketry.in_profile_partition('unbought.query_id') }}
    union
    select searched.query_id, searched.profile_id, searched.snapshot_id, popular.product_key
    from searched
    inner join {{ ref('baseline_products') }} as popular
        on searched.snapshot_id = popular.snapshot_id and searched.top_rank = popular.top_rank
    union
    select asked.*, campaign.product_key
    from asked
    inner join {{ ref('campaign_candidates') }} as campaign on asked.query_id = campaign.query_id
    {% for name in tier_models %}
        union
        select asked.*, {{ name }}.product_key
        from asked
        inner join {{ ref(name) }} as {{ name }} on asked.query_id = {{ name }}.query_id
        where
            exists (select 1 from assignments where assignments.scorer in ('{{
                basketry.list_strategies_using(name) | join("', '")
            }}'))
    {% endfor %}
)

select
    assignments.query_id,
    assignments.list,
    assignments.strategy,
    assignments.is_varied,
    products.product_key,
    case assignments.scorer
        {% for name, declared in var('strategies').items() %}
            when '{{ name }}' then {{ basketry.score_tiers(declared.tiers) }}
        {% endfor %}
    end as score
from products
inner join {{ ref('product_ranks') }} as product_ranks
    on products.snapshot_id = product_ranks.snapshot_id and products.product_key = product_ranks.product_key
left join {{ ref('user_product_counts') }} as user_product_counts
    on
        products.profile_id = user_product_counts.query_id
        and products.product_key = user_product_counts.product_key
        and {{ basketry.in_profile_partition('user_product_counts.query_id') }}
{% for name in tier_models + ['query_exclusions'] %}
    left join {{ ref(name) }} as {{ name }}
        on
            products.query_id = {{ name }}.query_id
            and products.product_key = {{ name }}.product_key
            and {{ basketry.in_query_partition(name ~ '.query_id') }}
{% endfor %}
inner join assignments on products.query_id = assignments.query_id
where
    query_exclusions.query_id is null
    and {{ basketry.is_in_scope('assignments.scope', '(user_product_counts.query_id is not null)') }}
