"""The catalogue in H&M's layout: styles in several colours, most of which sell for one season."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.generators.csv_files import numbered, write_csv, zero_padded
from benchmarks.generators.sampling import Array, expand, unit_lognormal, weighted_choice

SECTIONS = 56
PRODUCT_TYPES = 131
COLOURS = 50
WEEKS_IN_YEAR = 52.18


@dataclass(frozen=True)
class Articles:
    """One row an article, in the order of their ids. The colours of a style lie together."""

    ids: Any
    style: Array
    section: Array
    product_type: Array
    colour: Array
    list_price: Array
    appeal: Array
    launch_week: Array
    life_weeks: Array
    peak_week: Array

    def demand(self, week: int) -> Array:
        """Nothing before the launch, then a quick rise and a slow fall, swayed by the season."""
        age_weeks = (week - self.launch_week).clip(min=0)
        life_cycle = (1 - np.exp(-age_weeks / 1.5)) * (np.exp(-age_weeks / self.life_weeks) + 0.002)
        season = np.exp(0.7 * np.cos(2 * np.pi * (week - self.peak_week) / WEEKS_IN_YEAR))
        demand: Array = self.appeal * life_cycle * season
        return demand

    def price(self, week: int) -> Array:
        """Marked down by a quarter for each lifetime that has passed, to half at most."""
        markdowns = ((week - self.launch_week) // self.life_weeks).clip(0, 2)
        price: Array = self.list_price * (1 - 0.25 * markdowns)
        return price


def draw_articles(random: np.random.Generator, count: int, week_count: int) -> Articles:
    style, variant = (column[:count] for column in expand(random.geometric(1 / 2.23, count)))
    style_count = style[-1] + 1
    section = weighted_choice(random, 1 / np.arange(4, SECTIONS + 4), style_count)
    product_type = (section * 7 + random.geometric(0.15, style_count)) % PRODUCT_TYPES
    is_basic = (random.random(style_count) < 0.06)[style]
    # Style codes rise with time, as they do in the download.
    launch_week = np.sort(random.uniform(-25, week_count, style_count))[style] + variant * random.exponential(2, count)
    appeal = unit_lognormal(random, 1.2, style_count)[style] * unit_lognormal(random, 0.7, count)
    list_price = random.lognormal(np.log(0.03), 0.45, PRODUCT_TYPES)[product_type]
    return Articles(
        ids=zero_padded(_product_code(style) * 1000 + variant + 1, 10),
        style=style,
        section=section[style],
        product_type=product_type[style],
        colour=weighted_choice(random, 1 / np.arange(1, COLOURS + 1), count),
        list_price=(list_price * unit_lognormal(random, 0.35, style_count))[style],
        appeal=np.where(is_basic, 0.5, 1) * appeal,
        launch_week=np.where(is_basic, -25, launch_week),
        life_weeks=np.where(is_basic, 200, random.lognormal(np.log(8), 0.5, count)),
        peak_week=random.uniform(0, WEEKS_IN_YEAR, PRODUCT_TYPES)[product_type][style],
    )


def write_articles(path: Path, articles: Articles) -> None:
    def attribute(code_column: str, name: str, codes: Array) -> dict[str, Any]:
        return {code_column: codes + 1, f"{name}_name": numbered(name.replace("_", " ").capitalize(), codes + 1)}

    index = articles.section % 10
    write_csv(
        path,
        {
            "article_id": articles.ids,
            "product_code": _product_code(articles.style),
            "prod_name": numbered("Style", articles.style + 1),
            **attribute("product_type_no", "product_type", articles.product_type),
            "product_group_name": numbered("Product group", articles.product_type // 7 + 1),
            **attribute("graphical_appearance_no", "graphical_appearance", articles.style % 30),
            **attribute("colour_group_code", "colour_group", articles.colour),
            **attribute("perceived_colour_value_id", "perceived_colour_value", articles.colour % 8),
            **attribute("perceived_colour_master_id", "perceived_colour_master", articles.colour % 20),
            **attribute("department_no", "department", articles.section * 5 + articles.product_type % 5),
            "index_code": np.array(list("ABCDFGHIJS"))[index],
            "index_name": numbered("Index", index + 1),
            **attribute("index_group_no", "index_group", index // 2),
            **attribute("section_no", "section", articles.section),
            **attribute("garment_group_no", "garment_group", articles.product_type % 21),
            "detail_desc": numbered("An invented garment of style", articles.style + 1),
        },
    )


def _product_code(style: Array) -> Array:
    return np.asarray(100_000 + 7 * style)
