import duckdb
import pytest

from basketry.cli import main
from basketry.errors import InputDropError, UsageError
from basketry.publish.guards import check_blocked_entries
from basketry.recipe import Recipe
from basketry.warehouse import Warehouse


def test_input_drop_stops_refresh_and_score_until_accepted(shop):
    shop.write_orders(user_count=4)
    with pytest.raises(InputDropError, match=r"12 events against 30, 4 users against 10.*--accept-input-drop"):
        shop.run(train=False)
    shop.load()
    shop.build()
    with pytest.raises(InputDropError):
        shop.score()
    assert len(shop.read_lists()) == 30
    shop.score(accept_input_drop=True)
    assert len(shop.read_lists()) == 12


def test_input_drop_applies_to_new_path_but_not_to_other_data_set(shop, tmp_path):
    with pytest.raises(InputDropError):
        shop.run(shop.write_orders(user_count=2).rename(tmp_path / "today.csv"))
    shop.run(shop.write_orders(user_count=2, products=["tea"]).rename(tmp_path / "other.csv"))
    assert len(shop.read_lists()) == 2


def test_past_as_of_is_not_an_input_drop(shop):
    shop.orders.write_text("user_id,product_id,occurred_at\nu0,p1,2024-02-27\n" + shop.orders.read_text()[31:])
    shop.run(train=False, as_of="2024-02-28")
    assert len(shop.list_runs()) == 2


def check_entry(setting, entry):
    warehouse = Warehouse(duckdb.connect())
    warehouse.execute("""
        create table products as from (values ('p68', 'Cigars', 'Tobacco', 'Kiosk'), ('007', 'Tea', 'Drinks', null))
            as products (product_id, name, category, department);
        create table events as select unnest(['p17', 'p09']) as product_id
    """)
    return check_blocked_entries(warehouse, Recipe.model_validate({"rules": {setting: [entry]}}))


@pytest.mark.parametrize(
    ("setting", "entry", "expected"),
    [
        ("blocked_categories", "Tobaco", '"Tobacco"'),
        ("blocked_categories", "kiosk", '"Kiosk"'),
        ("blocked_products", "P68", '"p68"'),
        ("blocked_products", "7", '"007"'),
        ("blocked_products", "cigars", '"p68"'),
        ("blocked_products", "p17, p09", '"p17", "p09"'),
    ],
)
def test_blocked_near_miss_is_refused_with_likely_match(setting, entry, expected):
    with pytest.raises(UsageError, match=expected):
        check_entry(setting, entry)


def test_blocked_entry_without_match_is_reported():
    assert "p69" in check_entry("blocked_products", "p69")[0]
    assert check_entry("blocked_products", "p17") == []


def test_publishing_stages_refuse_changed_recipe(shop):
    shop.append_to_recipe("rules: {blocked_products: [p68]}")
    for stage in (shop.score, shop.report, shop.train):
        with pytest.raises(UsageError, match="blocked_products changed after the last `basketry build`"):
            stage()
    shop.build()
    shop.score()
    assert {row["product_id"] for row in shop.read_lists()} == {"p1", "p2"}
    shop.recipe_path.write_text(shop.recipe_path.read_text().replace("orders.csv", "other.csv"))
    with pytest.raises(UsageError, match=r"input\.events changed after the last `basketry load`"):
        shop.score()


def test_run_without_lists_says_so_and_export_fails(shop, capsys):
    assert main(["run", "--task", "session", "--out", str(shop.directory)]) == 0
    assert "session: no lists, because they are made for the open sessions of --live" in capsys.readouterr().err
    with pytest.raises(UsageError, match="no recommendations"):
        shop.export()
