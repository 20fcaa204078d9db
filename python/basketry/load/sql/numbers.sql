-- One row per distinct spelling, with its value if the decimal mark is a point, and if it is a comma.
create or replace temp table number_readings as
with without_currency as (
    select
        text,
        trim(regexp_replace(
            translate(regexp_replace(text, '^''| ?%$', '', 'g'), '−–—’' || chr(8239) || chr(8201), '---''  '),
            '(?i) ?([a-z]{0,2}\p{Sc}|usd|eur|gbp|chf|cad|aud|nzd|jpy|inr|sek|nok|dkk|pln|czk|huf|zar|kr\.?|s?fr\.?|rs\.?|zł|kč) ?',
            ''
        )) as signed
    from ($texts) as texts (text)
    where text is not null
),

-- In 4,- the dash stands for no cents.
without_dash as (
    select text, regexp_replace(signed, '(\d[.,])--?$', '\1') as signed from without_currency
),

unsigned as (
    select
        text,
        regexp_full_match(signed, '-.*|.*-|\(.*\)') as is_negative,
        regexp_replace(signed, '^[-+] ?(.*)$|^(.*)-$|^\((.*)\)$', '\1\2\3') as digits
    from without_dash
),

readings as (
    select
        text,
        if(is_negative, -1, 1) as sign,
        if(text like '%\%' escape '\', 100, 1) as divisor,
        case when regexp_full_match(digits, '(\d*|[1-9]\d{0,2}([, '']\d{2,3})*[, '']\d{3})(\.\d*)?([eE][-+]?\d+)?')
            then try_cast(translate(digits, ', ''', '') as double)
        end as with_point,
        case when regexp_full_match(digits, '(\d*|[1-9]\d{0,2}([. '']\d{3})+)(,\d*)?([eE][-+]?\d+)?')
            then try_cast(translate(digits, ',. ''', '.') as double)
        end as with_comma
    from unsigned
)

-- The bound keeps sums finite and within single precision.
select
    text,
    case when with_point < 1e15 then sign * with_point / divisor end as with_point,
    case when with_comma < 1e15 then sign * with_comma / divisor end as with_comma
from readings;
