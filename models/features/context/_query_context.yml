models:
  - name: query_context
    description: >-
      One row per query: when it is asked, as far as the live queries know that.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: elapsed_days, description: '{{ doc("basketry", "elapsed_days") }}'}
      - {name: weekday, description: '{{ doc("basketry", "weekday") }}'}
      - {name: hour, description: '{{ doc("basketry", "hour") }}'}
