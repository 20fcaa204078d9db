-- One row per distinct spelling: its day where that is certain, or else its day in each order; its time; its offset.
create or replace temp table date_readings as
with split as (
    select
        text,
        regexp_extract(
            replace(lower(text), chr(8239), ' '),
            '^(.*?)(?:(?:t|,? +(?:at +)?)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([ap])\.?m\.?)?'
            || ' *(z|utc|gmt|[a-z]{1,3}[sd]t|w?[ce]?et)? *(?:([-+])(\d\d):?(\d\d)?)?)?$',
            ['day', 'hour', 'minute', 'second', 'half', 'zone', 'sign', 'offset_hours', 'offset_minutes']
        ) as part,
        -- Spreadsheets count days from 1899, and programs count seconds, or parts of them, from 1970.
        case
            when regexp_full_match(text, '[2-6]\d{4}([.,]\d+)?')
                then timestamp '1899-12-30' + to_seconds(round(replace(text, ',', '.')::double * 86400))
            when regexp_full_match(text, '(19|20)\d{6}(\d{6})?')
                then try_strptime(rpad(text, 14, '0'), '%Y%m%d%H%M%S')
        end as counted_locally,
        case when regexp_full_match(text, '1\d{9}(\.\d+|\d{3}|\d{6}|\d{9})?')
            then make_timestamp(rpad(replace(text, '.', ''), 16, '0')::bigint)
        end as counted_in_utc
    from ($texts) as texts (text)
),

tidied as (
    select
        *,
        trim(regexp_replace(
            regexp_replace(
                regexp_replace(part.day, '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*', ''), '(\d)(st|nd|rd|th)\b|(sep)t\b', '\1\3'
            ),
            '[-/., 年月日]+', ' ', 'g'
        )) as day_text,
        try_cast(part.hour as integer) as written_hour
    from split
)

select
    text,
    case
        when coalesce(counted_locally, counted_in_utc) is not null then coalesce(counted_locally, counted_in_utc)
        when regexp_full_match(day_text, '\d{4} \w+ \d\d?') then try_strptime(day_text, ['%Y %m %d', '%Y %b %d'])
        when regexp_full_match(day_text, '(\d\d? [a-z]+|[a-z]+ \d\d?) \d{4}')
            then try_strptime(day_text, ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y'])
        when regexp_full_match(day_text, '(\d\d? [a-z]+|[a-z]+ \d\d?) \d\d')
            then try_strptime(day_text, ['%d %b %y', '%d %B %y', '%b %d %y', '%B %d %y'])
    end as certain_day,
    case when regexp_full_match(day_text, '\d\d? \d\d? (\d\d|\d{4})')
        then try_strptime(day_text, ['%d %m %y', '%d %m %Y'])::date
    end as day_first,
    case when regexp_full_match(day_text, '\d\d? \d\d? (\d\d|\d{4})')
        then try_strptime(day_text, ['%m %d %y', '%m %d %Y'])::date
    end as month_first,
    case when regexp_full_match(day_text, '\d\d \d\d? \d\d?') then try_strptime(day_text, '%y %m %d')::date end as year_first,
    case
        when written_hour is null then interval 0 seconds
        when written_hour <= if(part.half = '', 23, 12) and part.minute < '60' and part.second < '60'
            then to_hours(if(part.half = '', written_hour, written_hour % 12 + if(part.half = 'p', 12, 0)))
                + to_minutes(part.minute::integer)
                + to_microseconds((('0' || replace(part.second, ',', '.'))::double * 1e6)::bigint)
    end as time_of_day,
    case
        when part.sign != ''
            then to_minutes((part.sign || '1')::integer * (60 * part.offset_hours::integer + ('0' || part.offset_minutes)::integer))
        when part.zone in ('z', 'utc', 'gmt') or counted_in_utc is not null then interval 0 seconds
    end as utc_offset
from tidied;
