{{ config(meta={'partition_by': 'product'}) }}
-- One row per group snapshot and pair of products, lower key first, that share enough baskets. One pass over the
-- pairs counts for all groups.
{% set GROUPS = [1, 2, 3] %}
with bounds as (
    select
        {% for group in GROUPS %}
            max(snapshot_id) filter (where snapshot_group = {{ group }}) as period_{{ group }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ ref('snapshots') }}
    where {{ basketry.is_used('rule_scores') }}
),

firsts as (
    select
        lines.basket_key,
        lines.product_key,
        lines.weight as weight_0,
        {% for group in GROUPS %}
            case when lines.period >= bounds.period_{{ group }} then lines.weight end
                as weight_{{ group }}{{ ',' if not loop.last }}
        {% endfor %}
    from {{ ref('paired_lines') }} as lines
    cross join bounds
    where {{ basketry.in_key_partition('lines.product_key') }}
),

counts as (
    select
        firsts.product_key,
        seconds.product_key as other_key,
        {% for group in [0] + GROUPS %}
            count(firsts.weight_{{ group }}) as baskets_{{ group }},
            sum(firsts.weight_{{ group }}) as weight_{{ group }}{{ ',' if not loop.last }}
        {% endfor %}
    from firsts
    inner join {{ ref('paired_lines') }} as seconds
        on firsts.basket_key = seconds.basket_key and firsts.product_key < seconds.product_key
    group by firsts.product_key, seconds.product_key
    having count(firsts.weight_0) >= (select min_pair_baskets from {{ ref('plan') }})
),

by_group as (
    select
        snapshots.snapshot_id,
        counts.product_key,
        counts.other_key,
        {% for name, type in [('baskets', 'int'), ('weight', 'float')] %}
            cast(case snapshots.snapshot_group
                {% for group in [0] + GROUPS %}
                    when {{ group }} then counts.{{ name }}_{{ group }}
                {% endfor %}
            end as {{ type }}) as {{ name }}{{ ',' if not loop.last }}
        {% endfor %}
    from counts
    cross join {{ ref('snapshots') }} as snapshots
    where snapshots.snapshot_id = snapshots.group_snapshot_id
)

select *
from by_group
where baskets >= (select min_pair_baskets from {{ ref('plan') }})
