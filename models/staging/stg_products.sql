select * from {{ basketry.get_input('products') }}
