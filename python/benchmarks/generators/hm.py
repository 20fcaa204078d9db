"""H&M's layout: two years of fashion purchases, in which repeats are rare and the best-sellers keep changing.

A customer's taste follows their age and picks the sections that they shop in. A line is an article in demand
in such a section, one that they bought lately, another colour of that one, or a second unit of the line before.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.generators.csv_files import write_csv
from benchmarks.generators.hm_articles import SECTIONS, Articles, draw_articles, write_articles
from benchmarks.generators.sampling import (
    Array,
    GroupSampler,
    RowSampler,
    chunks,
    expand,
    latest_where,
    scaled_catalogue,
    scaled_users,
    unit_lognormal,
)

FULL_CUSTOMERS = 1_371_980
FULL_ARTICLES = 105_542
FIRST_DAY = np.datetime64("2018-09-20")
DAYS = 734
TASTES = 40
REMEMBERED_ARTICLES = 4
CUSTOMERS_PER_CHUNK = 200_000


@dataclass(frozen=True)
class Customers:
    ids: Any
    age: Array
    taste: Array
    online_share: Array


def generate(directory: Path, scale: float, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    directory.mkdir(parents=True, exist_ok=True)
    week_count = -(-DAYS // 7)
    articles = draw_articles(random, scaled_catalogue(FULL_ARTICLES, scale), week_count)
    write_articles(directory / "articles.csv", articles)
    customers = _draw_customers(random, scaled_users(FULL_CUSTOMERS, scale))
    _write_customers(random, directory, customers, articles)

    visit_day, visit_customer = _draw_visits(random, len(customers.age))
    section_affinity = unit_lognormal(random, 1.5, TASTES * SECTIONS).reshape(TASTES, SECTIONS)
    remembered = np.full((len(customers.age), REMEMBERED_ARTICLES), -1)
    for week in range(week_count):
        visits = slice(*np.searchsorted(visit_day, [7 * week, 7 * week + 7]))
        day, customer = visit_day[visits], visit_customer[visits]
        visit, place = expand(random.geometric(1 / 3.5, len(day)))
        article = _draw_articles_bought(
            random, articles, week, section_affinity, customers.taste[customer][visit], remembered[customer[visit]]
        )
        is_further_unit = (place > 0) & (random.random(len(visit)) < 0.115)
        article = article[latest_where(~is_further_unit)]
        remembered[customer[visit], place % REMEMBERED_ARTICLES] = article
        is_online = random.random(len(day)) < customers.online_share[customer]
        discount = np.where(random.random(len(day)) < 0.2, 0.85, 1.0)
        write_csv(
            directory / "transactions_train.csv",
            {
                "t_dat": FIRST_DAY + day[visit],
                "customer_id": customers.ids.take(customer[visit]),
                "article_id": articles.ids.take(article),
                # The download's prices are whole cents over a constant, and print with as many digits.
                "price": np.ceil(articles.price(week)[article] * discount[visit] * 59_000) / 59_000,
                "sales_channel_id": 1 + is_online[visit],
            },
            append=week > 0,
        )


def _hashes(random: np.random.Generator, count: int) -> Any:
    """Sorted ids of 64 hexadecimal digits."""
    return pa.array(np.sort(np.frombuffer(random.bytes(32 * count).hex().encode(), dtype="S64"))).cast(pa.string())


def _draw_customers(random: np.random.Generator, count: int) -> Customers:
    is_young = random.random(count) < 0.62
    age = np.where(is_young, 17 + random.gamma(3, 3.2, count), random.normal(51, 9, count)).clip(16, 99).round()
    return Customers(
        ids=_hashes(random, count),
        age=np.where(random.random(count) < 0.012, np.nan, age),
        taste=random.normal((age - 16) * TASTES / 55, 4).astype(int) % TASTES,
        online_share=random.beta(0.7, 0.3, count),
    )


def _write_customers(random: np.random.Generator, directory: Path, customers: Customers, articles: Articles) -> None:
    postal_codes = _hashes(random, len(customers.age) // 4 + 1)
    placeholder = " ".join(articles.ids[:12].to_pylist())
    for rows in chunks(len(customers.age), CUSTOMERS_PER_CHUNK):
        ids = customers.ids[rows.start : rows.stop]
        takes_news = random.random(len(rows)) < 0.35
        write_csv(
            directory / "customers.csv",
            {
                "customer_id": ids,
                "FN": np.where(takes_news, "1.0", ""),
                "Active": np.where(takes_news & (random.random(len(rows)) < 0.97), "1.0", ""),
                "club_member_status": random.choice(["ACTIVE", "PRE-CREATE", ""], len(rows), p=[0.928, 0.068, 0.004]),
                "fashion_news_frequency": np.where(takes_news, "Regularly", "NONE"),
                "age": customers.age[rows.start : rows.stop],
                "postal_code": postal_codes.take(random.integers(len(postal_codes), size=len(rows))),
            },
            append=rows.start > 0,
        )
        submission = {"customer_id": ids, "prediction": pa.repeat(placeholder, len(rows))}
        write_csv(directory / "sample_submission.csv", submission, append=rows.start > 0)


def _draw_visits(random: np.random.Generator, customer_count: int) -> tuple[Array, Array]:
    """The day and the customer of every visit, in that order. A few customers never buy."""
    visit_counts = 1 + random.poisson(5.85 * random.gamma(0.42, 1 / 0.42, customer_count))
    customer, place = expand(visit_counts * (random.random(customer_count) > 0.007))
    days = np.arange(DAYS)
    traffic = (1 + 0.2 * np.cos(2 * np.pi * (days - 275) / 365)) * (1 + 0.15 * (days % 7 == 2))
    traffic *= unit_lognormal(random, 0.15, DAYS)
    # Each customer is active for a stretch of the period. Wrapping it around keeps the traffic level at both ends.
    arrival, stay = random.random(customer_count), (random.beta(2, 1, customer_count) + visit_counts / 60).clip(max=1)
    moment = (arrival[customer] + stay[customer] * random.random(len(customer))) % 1
    day = np.searchsorted(np.cumsum(traffic) / traffic.sum(), moment).clip(max=DAYS - 1)
    comes_back_soon = (place > 0) & (random.random(len(customer)) < 0.2)
    day = (day[latest_where(~comes_back_soon)] + comes_back_soon * random.geometric(0.15, len(customer))) % DAYS
    return np.divmod(np.unique(day * customer_count + customer), customer_count)


def _draw_articles_bought(
    random: np.random.Generator, articles: Articles, week: int, section_affinity: Array, taste: Array, remembered: Array
) -> Array:
    """One article a line, given the taste of each line's customer and their latest articles (-1 for none)."""
    demand = articles.demand(week)
    by_section = GroupSampler(articles.section, demand)
    section_weights = section_affinity[:, : len(by_section.group_weights)] * by_section.group_weights
    article = by_section.draw(random, RowSampler(section_weights).draw(random, taste))

    earlier = remembered[np.arange(len(taste)), random.integers(REMEMBERED_ARTICLES, size=len(taste))]
    # People come back for what is still in the shops.
    freshness = np.exp(-(week - articles.launch_week[earlier]) / (4 * articles.life_weeks[earlier]))
    motive = np.where(earlier >= 0, random.random(len(taste)) / freshness.clip(1e-9, 1), np.inf)
    same_section, same_style, same_article = motive < 0.5, motive < 0.09, motive < 0.02
    article[same_section] = by_section.draw(random, articles.section[earlier[same_section]])
    article[same_style] = GroupSampler(articles.style, demand).draw(random, articles.style[earlier[same_style]])
    article[same_article] = earlier[same_article]
    return article
