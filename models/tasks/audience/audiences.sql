{{ config(schema=none) }}
-- One row per requested product and rank. The reason is a true fact about the user, not an account of the model.
{% set MIN_NAME_SIMILARITY = 0.2 %}
with excluded as (
    select user_key, product_key from {{ ref('excluded_products') }}
    union all
    select user_key, product_key from {{ ref('keyed_events') }} where event_type = 'return'
),

ranked as (
    select
        scores.*,
        users.visitor_id as user_id,
        requests.size,
        cast(row_number() over (
            partition by scores.product_key order by scores.probability desc, scores.user_key asc
        ) as int) as user_rank
    from {{ source('results', 'audience_scores') }} as scores
    inner join {{ source('results', 'audience_requests') }} as requests on scores.product_key = requests.product_key
    inner join {{ ref('user_index') }} as users on scores.user_key = users.user_key
    cross join {{ ref('settings') }} as settings
    left join excluded on scores.user_key = excluded.user_key and scores.product_key = excluded.product_key
    where
        excluded.user_key is null
        and not {{ basketry.is_in_control_group('users.visitor_id') }}
        and users.visitor_id not in (select value from {{ ref('stg_recipe') }} where name = 'opted_out_users')
    qualify user_rank <= requests.size
),

evidence as (
    select ranked.product_key, ranked.user_key, neighbours.relation, catalogue.name
    from {{ ref('audience_neighbours') }} as neighbours
    inner join {{ ref('audience_history') }} as history on neighbours.other_key = history.product_key
    inner join ranked on neighbours.product_key = ranked.product_key and history.user_key = ranked.user_key
    inner join {{ ref('catalogue') }} as catalogue on neighbours.other_key = catalogue.product_key
    where
        history.is_first
        and case
            when neighbours.relation = 'name' then neighbours.score >= {{ MIN_NAME_SIMILARITY }}
            else neighbours.shared_buyers >= {{ basketry.get_min_buyer_count() }}
        end
    qualify
        row_number() over (
            partition by ranked.product_key, ranked.user_key
            order by neighbours.relation desc, neighbours.score desc, neighbours.other_key asc
        ) = 1
)

select
    catalogue.product_id,
    ranked.user_rank as rank,
    ranked.user_id,
    ranked.probability,
    case
        when evidence.relation = 'name' then 'Bought a similar product, ' || evidence.name
        when evidence.relation = 'buyers' then 'Bought ' || evidence.name || ', as buyers of this product did'
        when users.product_count = 1 then 'Has bought one other product'
        else 'Has bought ' || cast(cast(users.product_count as int) as string) || ' other products'
    end as reason
from ranked
inner join {{ ref('catalogue') }} as catalogue on ranked.product_key = catalogue.product_key
inner join {{ ref('audience_users') }} as users on ranked.user_key = users.user_key
left join evidence on ranked.product_key = evidence.product_key and ranked.user_key = evidence.user_key
