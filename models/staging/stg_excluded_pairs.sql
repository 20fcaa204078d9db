select * from {{ basketry.get_input('excluded_pairs') }}
