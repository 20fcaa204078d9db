select
    'product' as owner,
    product_id as owner_id,
    attribute,
    value
from {{ basketry.get_input('product_attributes') }}
union all
select
    'user' as owner,
    user_id as owner_id,
    attribute,
    value
from {{ basketry.get_input('user_attributes') }}
