select * from {{ basketry.get_input('users') }}
