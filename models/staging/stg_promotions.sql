select * from {{ basketry.get_input('promotions') }}
