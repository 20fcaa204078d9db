select * from {{ basketry.get_input('events') }}
