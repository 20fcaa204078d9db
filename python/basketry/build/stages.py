"""The order in which the models are built, with Python's steps between them."""

from collections.abc import Callable

from basketry.build.custom_models import is_candidate_source
from basketry.build.features import KEYS, depends_on_cart, find_custom_grain
from basketry.build.graph import CUSTOM_MODELS, Graph
from basketry.build.leakage import check_lineage, check_table_references
from basketry.build.project import Project, write_comments
from basketry.errors import UsageError
from basketry.warehouse import quote_identifier, quote_literal

EVIDENCE_TAG = "evidence"
# The models that Python's fits read.
_FIT_INPUTS = (
    "user_product_periods",
    "basket_samples",
    "visit_products",
    "source_quotas",
    "profiles",
)
_ANALYST_GRAINS = {
    "product_features": {"snapshot_id", "product_key"},
    "user_features": {"query_id", "snapshot_id", "user_key"},
    "user_product_features": {"query_id", "snapshot_id", "user_key", "product_key"},
}


def select_result_models(graph: Graph) -> set[str]:
    """The models that depend on scores, and the report's."""
    roots = graph.select_under("sources/results", "models/marts/report") - {"build_parameters"}
    return graph.select_buildable(graph.select_downstream(roots | graph.select_tagged(EVIDENCE_TAG)))


def build_features(project: Project, fit_embeddings: Callable[[], None]) -> None:
    """Build everything that doesn't depend on scores. The caller has filled the inputs and build_parameters."""
    graph = project.graph
    check_lineage(graph)
    custom = graph.select_buildable(graph.select_under(CUSTOM_MODELS))
    sources = {name for name in custom if is_candidate_source(graph.nodes[name])}
    for name in sorted(sources):
        if depends_on_cart(graph, name) or "custom_candidates" in graph.select_upstream([name]):
            raise UsageError(
                f"The candidate source {name} reads the open cart or the candidates. A source of your own may depend "
                "on the user's history and the population only."
            )
    remaining = graph.select_buildable(graph.nodes) - select_result_models(graph)

    def run_upstream(names: set[str]) -> None:
        selected = graph.select_upstream(names) & remaining
        project.run(selected)
        remaining.difference_update(selected)
        for name in sorted(selected & custom):
            check_table_references(project.warehouse, graph, name)

    run_upstream(set(_FIT_INPUTS))
    fit_embeddings()
    run_upstream(sources | {"query_index", "catalogue"})
    for name in sorted(sources):
        _collect_candidates(project, name)
    run_upstream(set(remaining))
    _extend_analyst_views(project, sorted(custom - sources))


def _collect_candidates(project: Project, name: str) -> None:
    warehouse, node = project.warehouse, project.graph.nodes[name]
    grain = find_custom_grain(warehouse, project.graph, node)
    if "product_key" not in grain or "group_key" in grain or "score" not in warehouse.get_column_types(node.relation):
        raise UsageError(
            f"The candidate source {name} needs the columns product_key and score, with query_id or snapshot_id."
        )
    conditions = [f"proposed.{key} = queries.{key}" for key in grain if key != "product_key"]
    warehouse.execute(f"""
        insert into custom_candidates
        select {quote_literal(name)}, queries.query_id, proposed.product_key, proposed.score
        from {node.relation} as proposed
        inner join query_index as queries on {" and ".join(conditions) or "true"}
        inner join catalogue on proposed.product_key = catalogue.product_key
        where queries.task = 'profile' and proposed.score is not null
    """)


def _extend_analyst_views(project: Project, names: list[str]) -> None:
    """Add each custom feature to the analysts' table of its grain."""
    warehouse, graph = project.warehouse, project.graph
    grains = {name: set(find_custom_grain(warehouse, graph, graph.nodes[name])) for name in names}
    for view, allowed_keys in _ANALYST_GRAINS.items():
        view_node = graph.nodes[view]
        existing = set(warehouse.get_column_types(view_node.relation))
        expressions = {
            "snapshot_id": "0",
            "user_key": "(select user_key from main_internal.profiles where profile_id = base.query_id)",
        }
        columns, joins = [], []
        for name in [name for name, grain in grains.items() if grain <= allowed_keys]:
            if depends_on_cart(graph, name) or (view != "user_features" and "product_key" not in grains[name]):
                continue
            conditions = [f"{name}.{key} = {expressions.get(key, f'base.{key}')}" for key in sorted(grains.pop(name))]
            joins.append(f"left join {graph.nodes[name].relation} as {name} on {' and '.join(conditions)}")
            for column in warehouse.get_column_types(graph.nodes[name].relation):
                if column not in KEYS and not column.endswith("_key"):
                    alias = f"{name}_{column}" if column in existing else column
                    columns.append(f"{name}.{quote_identifier(column)} as {quote_identifier(alias)}")
                    existing.add(alias)
        if columns:
            warehouse.execute(f"""
                create or replace view {view_node.relation} as
                select base.*, {", ".join(columns)} from ({view_node.sql}) as base {" ".join(joins)}
            """)
            write_comments(warehouse, view_node)
