"""OTTO's layout: four weeks of whole sessions, and a fifth week of sessions cut at a random point.

A visitor browses one topic (a few dozen similar products) at a time, moves to a related or a trending one,
looks again at earlier products, adds the product in view to the cart, and orders from the cart.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.generators.sampling import (
    Array,
    GroupSampler,
    RowSampler,
    chunks,
    expand,
    latest_where,
    scaled_catalogue,
    scaled_users,
    starts,
    unit_lognormal,
)

FULL_TRAIN_SESSIONS = 12_899_779
FULL_TEST_SESSIONS = 1_671_803
FULL_PRODUCTS = 1_855_603
FIRST_MILLISECOND = 1_659_304_800_000
DAY_MILLISECONDS = 86_400_000
TRAIN_DAYS = 28
TEST_DAYS = 7
PRODUCTS_PER_TOPIC = 60
MAX_SESSION_EVENTS = 500
SESSIONS_PER_CHUNK = 50_000
EVENT_TYPES = ("clicks", "carts", "orders")
CLICK, CART, ORDER = range(3)


@dataclass(frozen=True)
class Catalogue:
    cart_chance: Array
    by_topic: GroupSampler
    topic_by_day: RowSampler


@dataclass(frozen=True)
class Period:
    file_name: str
    days: range
    session_count: int
    length_sigma: float
    is_truncated: bool


def generate(directory: Path, scale: float, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    directory.mkdir(parents=True, exist_ok=True)
    catalogue = _draw_catalogue(random, scaled_catalogue(FULL_PRODUCTS, scale))
    test_days = range(TRAIN_DAYS, TRAIN_DAYS + TEST_DAYS)
    first_session = 0
    for period in (
        Period("train.jsonl", range(TRAIN_DAYS), scaled_users(FULL_TRAIN_SESSIONS, scale), 1.605, is_truncated=False),
        Period("test.jsonl", test_days, scaled_users(FULL_TEST_SESSIONS, scale), 0.9, is_truncated=True),
    ):
        # Session ids follow the first event. More sessions begin early, as regular visitors are first seen then.
        start_days = period.days.start + len(period.days) * np.sort(random.random(period.session_count) ** 1.3)
        with (directory / period.file_name).open("wb") as file:
            for rows in chunks(period.session_count, SESSIONS_PER_CHUNK):
                lengths = 2 + random.lognormal(np.log(4.4), period.length_sigma, len(rows)).astype(int)
                lengths = lengths.clip(max=MAX_SESSION_EVENTS)
                if period.is_truncated:
                    lengths = random.integers(1, lengths)
                events = _draw_events(random, catalogue, lengths, start_days[rows.start : rows.stop], period.days.stop)
                _write_sessions(file, first_session + rows.start, lengths, *events)
        first_session += period.session_count


def _draw_catalogue(random: np.random.Generator, count: int) -> Catalogue:
    topic_count = count // PRODUCTS_PER_TOPIC
    by_topic = GroupSampler(random.permutation(count) % topic_count, unit_lognormal(random, 1.4, count))
    drift = np.cumsum(random.normal(0, 0.12, (TRAIN_DAYS + TEST_DAYS, topic_count)), axis=0)
    return Catalogue(
        cart_chance=(0.085 * unit_lognormal(random, 0.5, count)).clip(max=0.5),
        by_topic=by_topic,
        topic_by_day=RowSampler(by_topic.group_weights * unit_lognormal(random, 1.2, topic_count) * np.exp(drift)),
    )


def _draw_events(
    random: np.random.Generator, catalogue: Catalogue, lengths: Array, start_days: Array, end_day: int
) -> tuple[Array, Array, Array]:
    """The product, the time in milliseconds and the type of every event of sessions with these lengths."""
    session, place = expand(lengths)
    rows, first_row = np.arange(len(session)), starts(lengths)[session]
    follows_break = random.random(len(rows)) < 0.16
    days = start_days[session] + _elapsed_days(random, lengths, follows_break, end_day - start_days)

    changes_topic = (place == 0) | (random.random(len(rows)) < np.where(follows_break, 0.55, 0.06))
    topic = catalogue.topic_by_day.draw(random, days[changes_topic].astype(int))[np.cumsum(changes_topic) - 1]
    # Topics with neighbouring numbers are related.
    topic += (random.random(len(rows)) < 0.2) * random.integers(-2, 3, len(rows))
    product = catalogue.by_topic.draw(random, topic % len(catalogue.by_topic.group_weights))

    looks_again = (place > 0) & (random.random(len(rows)) < 0.24)
    source = np.where(looks_again, np.maximum(rows - random.geometric(0.35, len(rows)), first_row), rows)
    product = product[_follow(source)]

    keenness = unit_lognormal(random, 0.8, len(lengths))[session]
    is_cart = (place > 0) & (random.random(len(rows)) < np.roll(catalogue.cart_chance[product], 1) * keenness)
    latest_cart = latest_where(is_cart)
    order_chance = np.where(rows - latest_cart <= 3, 0.12, 0.009)
    is_order = ~is_cart & (latest_cart >= first_row) & (random.random(len(rows)) < order_chance)
    product = product[_follow(np.select([is_cart, is_order], [rows - 1, latest_cart], rows))]
    milliseconds = FIRST_MILLISECOND + (days * DAY_MILLISECONDS).astype(np.int64)
    return product, milliseconds, np.select([is_cart, is_order], [CART, ORDER], CLICK)


def _elapsed_days(random: np.random.Generator, lengths: Array, follows_break: Array, days_left: Array) -> Array:
    """Time since each session began. Events are seconds apart, and breaks shrink where the period would end first."""
    session, _ = expand(lengths)
    first_rows = starts(lengths)
    pauses = random.lognormal(np.log(35 / 86_400), 1.0, len(session))
    breaks = follows_break * random.exponential(2.0, len(session))
    room = days_left * random.uniform(0.6, 0.99, len(lengths))
    elapsed = np.zeros(len(session))
    for gaps in (pauses, breaks):
        gaps[first_rows] = 0
        totals = np.add.reduceat(gaps, first_rows)
        allowed = np.minimum(totals, room)
        running = np.cumsum(gaps)
        elapsed += (running - running[first_rows][session]) * (allowed / totals.clip(min=1e-12))[session]
        room -= allowed
    return elapsed


def _follow(source: Array) -> Array:
    """Where each row copies an earlier row or itself, the row that each chain of copies ends at."""
    while not np.array_equal(further := source[source], source):
        source = further
    return source


def _write_sessions(
    file: BinaryIO, first_session: int, lengths: Array, product: Array, milliseconds: Array, event_type: Array
) -> None:
    def concatenated(*parts: object) -> pa.Array:
        return pc.binary_join_element_wise(*parts, "")

    aid, ts, session = (
        pa.array(numbers).cast(pa.string())
        for numbers in (product, milliseconds, first_session + np.arange(len(lengths)))
    )
    events = concatenated('{"aid":', aid, ',"ts":', ts, ',"type":"', pa.array(EVENT_TYPES).take(event_type), '"}')
    by_session = pa.ListArray.from_arrays(np.append(starts(lengths), len(events)), events)
    lines = concatenated('{"session":', session, ',"events":[', pc.binary_join(by_session, ","), "]}\n")
    file.write("".join(lines.to_pylist()).encode())
