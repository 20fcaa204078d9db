select * from {{ basketry.get_input('live_events') }}
