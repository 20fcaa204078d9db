import pytest

from basketry.cli import main
from basketry.errors import UsageError
from basketry.recipe import History, Recipe, Rules, Training
from basketry.recipe_file import read_recipe, render_recipe
from shops import ROOT

ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def parse_recipe(tmp_path, text):
    (tmp_path / "basketry.yml").write_text(text)
    return read_recipe(tmp_path / "basketry.yml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("list_sise: 5", 'no setting "list_sise". Did you mean "list_size"'),
        ("unsold_days: 5", 'Did you mean "rules.unsold_days"'),
        ("rules: {max_per_category: 0}", 'rules.max_per_category can\'t be "0"'),
        ("format_version: 2", "Upgrade Basketry"),
        ("task: [", "not valid YAML"),
        ("- task", "name: value"),
        ("task: [cart, trolley]", 'task can\'t be "trolley"'),
        ("rules: {}\nlist_size: 5\nrules: {}", 'line 3 has the duplicate key "rules"'),
        ("max_age_days: 1e12", "max_age_days can't be"),
        ("memory_gb: inf", "memory_gb can't be"),
        pytest.param("task: " + "[" * 5000 + "]" * 5000, "nested more than", id="nesting"),
        pytest.param(ALIAS_BOMB, "aliases expanded", id="aliases"),
        ("task: &a [*a]", "aliases expanded"),
    ],
)
def test_invalid_setting_is_refused_by_name(tmp_path, text, expected):
    with pytest.raises(UsageError, match=expected):
        parse_recipe(tmp_path, text)


def test_ids_stay_text_through_a_save(tmp_path):
    recipe = parse_recipe(
        tmp_path, "rules:\n  blocked_products: [007, 1e5, 1.10, 12:30]\n  blocked_categories: NO\nlist_size: 5"
    )
    assert recipe.rules.blocked_products == ["007", "1e5", "1.10", "12:30"]
    assert recipe.rules.blocked_categories == ["NO"]
    changed = recipe.apply_changes({"task": ["cart", "session"], "opted_out_users": ["008", "null", "~", "true"]})
    assert parse_recipe(tmp_path, render_recipe(tmp_path / "basketry.yml", recipe, changed)) == changed
    assert [value for name, value in changed.list_sql_rows() if name == "task"] == ["cart", "session"]


def test_the_recipes_in_profiles_are_valid():
    recipes = [read_recipe(path) for path in (ROOT / "profiles" / "recipes").glob("*.yml")]
    assert any(recipe.training.last_order_as_cart for recipe in recipes)


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "recipe.md").read_text()
    assert [
        name for section in (Recipe, Rules, Training, History) for name in section.model_fields if name not in page
    ] == []


@pytest.mark.parametrize(
    ("arguments", "code", "expected"),
    [
        (["run"], 2, "No orders to load"),
        (["run", "absent.csv"], 3, "absent.csv"),
        (["load", "undated.csv", "--task", "next_period"], 3, "needs dates"),
        (["load", "dated.csv", "--as-of", "soon"], 2, "not a date"),
        (["load", "dated.csv", "--as-of", "2020-01-01"], 2, "leaves no events"),
        (["load", "dated.csv", "--live", "dated.csv"], 2, "--task cart"),
        (["refresh", "dated.csv"], 6, "no trained rankers"),
        (["train"], 2, "no warehouse yet"),
        (["query", "select 1"], 2, "no warehouse yet"),
        (["sample-size", "5", "0.1"], 2, "between 0 and 1"),
    ],
)
def test_usage_error_prints_one_line_and_exit_code(tmp_path, monkeypatch, capsys, arguments, code, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "undated.csv").write_text("user_id,product_id,order_number\na,b,1\n")
    (tmp_path / "dated.csv").write_text("user_id,product_id,occurred_at\na,b,2024-01-01\n")
    assert main(arguments) == code
    assert expected in capsys.readouterr().err.splitlines()[-1]


def test_comments_on_replaced_list_are_kept(tmp_path):
    recipe = parse_recipe(
        tmp_path, "input:\n  events:\n  - a.csv  # Web.\n  - b.csv  # Tills.\n# Short.\nlist_size: 5\n"
    )
    changed = recipe.apply_changes({"input": {"events": ["c.csv"]}})
    text = render_recipe(tmp_path / "basketry.yml", recipe, changed)
    assert "# Web." in text and "# Tills.\n# Short.\nlist_size" in text
    assert parse_recipe(tmp_path, text) == changed


def test_unknown_ranker_is_refused_before_loading(tmp_path, capsys):
    (tmp_path / "basketry.yml").write_text("training: {rankers: [forest]}")
    assert main(["run", str(ROOT / "seeds" / "seed_events.csv"), "--out", str(tmp_path)]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert 'There is no ranker "forest"' in message
