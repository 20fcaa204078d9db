-- One row per named product and token, with its L2-normalised TF-IDF weight. The tokens are the words of its name and
-- its groups, each counted once. Text in a script without spaces is split into overlapping character pairs.
{% set MAX_NAME_LENGTH = 200 %}
{# Thai, Lao and Tibetan; Myanmar; Khmer; kana; Han; Hangul, whose compounds have no spaces; half-width kana. #}
{% set UNSPACED = '\\x{E00}-\\x{FFF}\\x{1000}-\\x{109F}\\x{1780}-\\x{17FF}\\x{3041}-\\x{30FA}\\x{30FC}-\\x{30FF}'
    ~ '\\x{3400}-\\x{9FFF}\\x{20000}-\\x{323AF}\\x{AC00}-\\x{D7A3}\\x{FF66}-\\x{FF9F}' %}
{% set SEPARATORS = '\\p{Z}\\p{P}\\p{S}\\p{Cc}\\p{Cf}' %}
with named as (
    select
        product_key,
        lower(substr(name, 1, {{ MAX_NAME_LENGTH }})) as name
    from {{ ref('catalogue') }}
    where name != product_id
),

runs as (
    select
        product_key,
        {{ basketry.unnest_matches('name', '[' ~ UNSPACED ~ ']+') }} as run
    from named
),

offsets as (
    select
        product_key,
        run,
        {{ basketry.unnest_series('greatest(length(run) - 1, 1)') }} as start_index
    from runs
),

tokens as (
    select
        product_key,
        {{ basketry.unnest_matches('name', '[^' ~ SEPARATORS ~ UNSPACED ~ ']+') }} as token
    from named
    union
    select
        product_key,
        substr(run, start_index, 2) as token
    from offsets
    union
    select
        memberships.product_key,
        memberships.slot || ':' || memberships.value as token
    from {{ ref('product_groups') }} as memberships
    inner join named on memberships.product_key = named.product_key
),

weighted as (
    select
        product_key,
        token,
        ln(1 + (select count(*) from named) / count(*) over (partition by token)) as idf
    from tokens
)

select
    product_key,
    token,
    {{ basketry.cast_to_float('idf / sqrt(sum(idf * idf) over (partition by product_key))') }} as weight
from weighted
