select * from {{ basketry.get_input('recipe') }}
