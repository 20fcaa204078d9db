# The profile of `basketry run --engine spark`. Any setting that is not here comes from
# $SPARK_CONF_DIR/spark-defaults.conf, as for any Spark application.
basketry:
  target: spark
  outputs:
    spark:
      type: spark
      method: session
      # dbt demands a host, which the session method never uses.
      host: localhost
      # The same schemas as in warehouse.duckdb.
      schema: main
      threads: 4
      server_side_parameters:
        # By default two executor processes on this machine, of one core and 2 GB each.
        spark.master: "{{ env_var('BASKETRY_SPARK_MASTER', 'local-cluster[2,1,2048]') }}"
        spark.app.name: basketry
        # The catalogue lasts for one command. warehouse.duckdb remembers where each table's files are.
        spark.sql.catalogImplementation: in-memory
        spark.sql.sources.default: parquet
        spark.sql.session.timeZone: UTC
        # Before a query runs, Spark knows only a table's compressed size, and would send millions of rows through the
        # driver. While it runs, Spark knows the real size.
        spark.sql.autoBroadcastJoinThreshold: 256KB
        spark.sql.adaptive.autoBroadcastJoinThreshold: 10MB
        # dbt-spark insists on this for the models, so scoring has it too.
        spark.sql.ansi.enabled: "false"
