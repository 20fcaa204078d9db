"""The page in Chromium, at a desktop's and a phone's width."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from basketry import Workspace
from shops import FORMULA_NAME, HOSTILE_NAME, read_seed_events, write_recipe

# Returns each text that is under 12 px, leaves its element or card, or has a word of under 20 characters broken.
FIND_LAYOUT_FAULTS = r"""() => {
    const faults = document.documentElement.scrollWidth > innerWidth ? ['the page scrolls sideways'] : [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
    while (walker.nextNode()) {
        const node = walker.currentNode, parent = node.parentElement;
        if (!node.data.trim()) continue;
        if (parseFloat(getComputedStyle(parent).fontSize) < 12) faults.push('small: ' + node.data);
        range.selectNodeContents(node);
        const text = range.getBoundingClientRect();
        for (const element of [parent, parent.closest('.card, .tile, body')]) {
            const box = element.getBoundingClientRect();
            if (text.left < box.left - 1 || text.right > box.right + 1) faults.push('overflows: ' + node.data);
        }
        for (const word of range.getClientRects().length > 1 ? node.data.matchAll(/[\p{L}\d,.]+/gu) : []) {
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            if (word[0].length < 20 && range.getClientRects().length > 1) faults.push('broken: ' + word[0]);
        }
    }
    return faults;
}"""


@pytest.fixture(scope="module")
def page():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if executable is None:
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable).new_page(offline=True)


def check_page(page, path):
    """Asserts that the page is offline, inert and unclipped, and returns its text."""
    page.goto(path.as_uri())
    assert page.locator("script, iframe, form, [src]:not([src^='data:']), a:not([href^='#'])").count() == 0
    assert "url(" not in path.read_text()
    identifiers = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(identifiers) == len(set(identifiers))
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FIND_LAYOUT_FAULTS) == []
    text = page.inner_text("body")
    assert not {"nan", "nan%", "inf", "+inf%", "null"} & set(text.split())
    return text


def test_page_fits_for_every_task(page, any_shop):
    assert "clearly" in check_page(page, any_shop.directory / "published" / "report.html")


def test_page_shows_each_task_and_one_shop(page, two_task_shop):
    text = check_page(page, two_task_shop.directory / "published" / "report.html")
    assert page.locator("h1").count() == 2 and page.locator("#daily_demand").count() == 1
    assert "MAP@12 is mean average precision" in text and "NDCG@10 is" in text


def test_page_explains_short_history(page, tmp_path):
    events = read_seed_events()
    events[events["occurred_at"].dt.date == events["occurred_at"].max().date()].to_parquet(tmp_path / "day.parquet")
    workspace = Workspace(tmp_path / "out", quiet=True)
    write_recipe(workspace)
    workspace.run(tmp_path / "day.parquet")
    text = check_page(page, workspace.directory / "published" / "report.html")
    assert "The history is too short" in text and "Gather more history" in text


@pytest.mark.parametrize(("lift", "expected"), [(-0.2, "Clearly worse"), (0, "Not proven"), (1980, "+198,000%")])
def test_page_fits_rare_verdicts(page, report, lift, expected):
    columns = (
        f"{name} = {lift}, {name}_low = {lift - 0.1}, {name}_high = {lift + 0.1}" for name in ("lift", "difference")
    )
    report.edit(f"update comparisons set {', '.join(columns)}")
    assert expected in check_page(page, report.write_page())


def test_page_fits_pictures_channels_ablation_and_long_names(page, report, tmp_path):
    Image.new("RGB", (600, 900), "red").save(tmp_path / "image.png")
    (tmp_path / "broken.png").write_text("not an image")
    report.edit(
        f"""
        update catalogue set name = name || ' in an unusually extravagant family-sized multipack ' || repeat('X', 60),
            image = '{tmp_path}/' || ['image.png', 'broken.png', 'absent.png'][product_key % 3 + 1];
        update orders set channel = ['<b>web</b>', '2', '2'][user_key % 3 + 1];
        update related_products set lift = 1980;
        insert into ablation values ('top', 'rules', 0.5, 0.4, 0.1, 0.05, 0.15, 'next_period'),
            ('top', 'user', 0.5, 0.5, 0.00001, 0.000005, 0.00002, 'next_period')
        """,
        rebuild=[f"report_{name}" for name in ("products", "orders", "shares", "top_products", "pairs", "examples")],
    )
    text = check_page(page, report.write_page())
    assert "Channel “<b>web</b>”" in text and "1 of 2 feature groups clearly helps" in text
    assert "1,980" in page.inner_text("#bought_together")
    assert page.evaluate("[...document.images].filter(image => image.naturalHeight == 160).length") > 5
    assert page.locator("#price_bands img").count() > 0


def test_page_shows_product_names_as_text(page, report):
    report.warehouse.connection.execute(
        "update report_top_products set name = if(product_rank = 1, ?, ?)", [HOSTILE_NAME, FORMULA_NAME]
    )
    check_page(page, report.write_page())
    assert HOSTILE_NAME in page.inner_text("#best_sellers h3") and FORMULA_NAME in page.inner_text("#best_sellers")
