basketry:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: "{{ env_var('BASKETRY_WAREHOUSE', 'workspace/warehouse.duckdb') }}"
      threads: 1
      config_options:
        autoinstall_known_extensions: false
