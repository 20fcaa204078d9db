corner_shop:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: corner_shop.duckdb
      config_options:
        autoinstall_known_extensions: false
