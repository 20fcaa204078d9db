"""Every documented table describes itself. A failure names the column to add to, or remove from, the models' YAML."""

from basketry.build.compiler import load_graph

COLUMNS_SQL = (
    "select schema_name, table_name, column_name, comment from duckdb_columns() where database_name = 'warehouse'"
)


def test_every_listed_table_and_column_has_comment(period_shop, cart_shop):
    for shop in (period_shop, cart_shop):
        columns = shop.query(f"{COLUMNS_SQL} and schema_name = 'main' and coalesce(comment, '') = ''")
        assert (columns["table_name"] + "." + columns["column_name"]).tolist() == []
        comments = shop.query("from information_schema.tables where table_schema = 'main'").set_index("table_name")
        assert [name for name in shop.query("show tables")["name"] if not comments["TABLE_COMMENT"].notna()[name]] == []


def test_yaml_describes_exactly_the_columns_of_documented_and_feature_models(period_shop):
    graph, problems = load_graph(), []
    for (schema, name), columns in period_shop.query(COLUMNS_SQL).groupby(["schema_name", "table_name"]):
        node = graph.nodes.get(name)
        # The columns of `candidates` follow the declared sources, and the keys of the context models are implied.
        if node and (schema == "main" or "grain" in node.meta) and name != "candidates":
            described = {column for column, declared in node.columns.items() if declared["description"]}
            existing = set(columns["column_name"])
            problems += [f"add {name}.{column}" for column in existing - described - set(node.meta.get("grain", ()))]
            problems += [f"remove {name}.{column}" for column in described - existing]
    assert sorted(problems) == []


def test_every_empty_table_says_why(any_shop, capsys):
    shop = type(any_shop)(any_shop.directory)
    tables = any_shop.query("select table_name from duckdb_tables() where schema_name = 'main'")["table_name"]
    with any_shop.open_warehouse() as warehouse:
        names = [*tables, "association_rules", "covisitation_pairs", "markov_transitions", "recommendations"]
        empty = [name for name in names if not warehouse.fetch_rows(f"from {name} limit 1")]
    assert empty
    shop.query(" union all ".join(f"select 1 from {name}" for name in empty))
    notices = capsys.readouterr().err
    assert [name for name in empty if f"{name} has no rows. It is empty " not in notices] == []


def test_query_without_matches_has_no_notice(period_shop, capsys):
    type(period_shop)(period_shop.directory).query("from markov_transitions where false")
    assert capsys.readouterr().err == ""
