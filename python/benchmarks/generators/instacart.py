"""Instacart's layout: undated grocery orders, of which about 59% of the lines are reorders.

A user discovers products, ever more slowly, from the aisles of their taste and of the order's errand. Each
discovery may become a habit, which returns on a cycle of its own until it is dropped.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.generators.csv_files import numbered, write_csv, zero_padded
from benchmarks.generators.sampling import (
    Array,
    GroupSampler,
    RowSampler,
    chunks,
    expand,
    scaled_catalogue,
    scaled_users,
    starts,
    unit_lognormal,
    weighted_choice,
)

FULL_USERS = 206_209
FULL_PRODUCTS = 49_688
TEST_USER_SHARE = 75_000 / FULL_USERS
AISLES = 134
DEPARTMENTS = 21
TASTES = 24
ERRANDS = 60
MAX_GAP_DAYS = 30
USERS_PER_CHUNK = 10_000


@dataclass(frozen=True)
class Catalogue:
    aisle: Array
    loyalty: Array
    cycle_days: Array
    cart_priority: Array
    by_taste: RowSampler
    aisle_by_errand: RowSampler
    by_aisle: GroupSampler


@dataclass(frozen=True)
class Orders:
    """One row an order, sorted by user and then by time."""

    user: Array
    number: Array
    orders_left: Array
    gap_days: Array
    usual_gap_days: Array


def generate(directory: Path, scale: float, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    directory.mkdir(parents=True, exist_ok=True)
    catalogue = _draw_catalogue(random, scaled_catalogue(FULL_PRODUCTS, scale))
    _write_catalogue(directory, catalogue)
    orders_written = 0
    for users in chunks(scaled_users(FULL_USERS, scale), USERS_PER_CHUNK):
        orders = _draw_orders(random, len(users))
        order_ids = orders_written + 1 + random.permutation(len(orders.user))
        is_test_user = random.random(len(users)) < TEST_USER_SHARE
        eval_set = np.select([orders.orders_left > 0, is_test_user[orders.user]], ["prior", "test"], "train")
        append = users.start > 0
        write_csv(
            directory / "orders.csv",
            {
                "order_id": order_ids,
                "user_id": users.start + 1 + orders.user,
                "eval_set": eval_set,
                "order_number": orders.number,
                # Weekdays follow from the gaps, as they do in the download.
                "order_dow": np.cumsum(orders.gap_days) % 7,
                "order_hour_of_day": zero_padded(_draw_hours(random, orders), 2),
                "days_since_prior_order": np.where(orders.number > 1, orders.gap_days.clip(max=MAX_GAP_DAYS), np.nan),
            },
            append=append,
        )
        order, product, is_reorder = _draw_lines(random, catalogue, orders)
        lateness = catalogue.cart_priority[product] - 0.25 * is_reorder + random.normal(0, 0.25, len(order))
        in_file_order = np.lexsort((lateness, order_ids[order]))
        order, product, is_reorder = order[in_file_order], product[in_file_order], is_reorder[in_file_order]
        lines = {
            "order_id": order_ids[order],
            "product_id": product + 1,
            "add_to_cart_order": expand(np.bincount(order_ids[order] - orders_written))[1] + 1,
            "reordered": is_reorder.astype(np.int8),
        }
        for part in ("prior", "train"):
            in_part = (eval_set == part)[order]
            columns = {name: values[in_part] for name, values in lines.items()}
            write_csv(directory / f"order_products__{part}.csv", columns, append=append)
        orders_written += len(order_ids)


def _draw_catalogue(random: np.random.Generator, count: int) -> Catalogue:
    aisle = random.permutation(count) % AISLES
    # Zipf-Mandelbrot, with a tail that falls away: a few staples are in a tenth of all orders.
    rank = random.permutation(count)
    popularity = (rank + 6.0) ** -0.73 * np.exp(-4 * rank / count)
    affinity = unit_lognormal(random, 0.7, TASTES * AISLES).reshape(TASTES, AISLES)[:, aisle]
    affinity *= unit_lognormal(random, 0.8, TASTES * count).reshape(TASTES, count)
    by_aisle = GroupSampler(aisle, popularity)
    errand_aisles = random.dirichlet(np.full(AISLES, 0.03), ERRANDS) * by_aisle.group_weights
    return Catalogue(
        aisle=aisle,
        loyalty=random.normal(0, 0.5, AISLES)[aisle] + random.normal(0, 0.3, count) - 0.2 * np.log((rank + 5) / count),
        cycle_days=random.lognormal(np.log(22), 0.4, AISLES)[aisle],
        cart_priority=random.random(AISLES)[aisle],
        by_taste=RowSampler(popularity * affinity),
        aisle_by_errand=RowSampler(errand_aisles),
        by_aisle=by_aisle,
    )


def _write_catalogue(directory: Path, catalogue: Catalogue) -> None:
    for level, count in {"aisle": AISLES, "department": DEPARTMENTS}.items():
        ids = np.arange(1, count + 1)
        write_csv(directory / f"{level}s.csv", {f"{level}_id": ids, level: numbered(level, ids)})
    product_ids = np.arange(1, len(catalogue.aisle) + 1)
    write_csv(
        directory / "products.csv",
        {
            "product_id": product_ids,
            "product_name": numbered("Product", product_ids),
            "aisle_id": catalogue.aisle + 1,
            "department_id": catalogue.aisle % DEPARTMENTS + 1,
        },
    )


def _draw_orders(random: np.random.Generator, user_count: int) -> Orders:
    # The download keeps users with 4 to 100 orders: the median has 10, and the mean 16.6.
    order_counts = (4 + random.gamma(0.62, 21.3, user_count)).astype(int).clip(max=100)
    user, place = expand(order_counts)
    usual_gap_days = (62 * order_counts**-0.52 * unit_lognormal(random, 0.35, user_count))[user]
    gap_days = random.gamma(2.0, usual_gap_days / 2.0)
    keeps_weekday = (random.random(len(user)) < 0.2) & (gap_days > 3.5)
    gap_days = np.where(keeps_weekday, 7 * np.round(gap_days / 7), np.round(gap_days)).astype(int)
    return Orders(user, place + 1, order_counts[user] - place - 1, gap_days, usual_gap_days)


def _draw_hours(random: np.random.Generator, orders: Orders) -> Array:
    usual_hour = random.normal(13.5, 2.5, orders.user[-1] + 1)
    hours: Array = random.normal(usual_hour[orders.user], 3.2).round().astype(int) % 24
    return hours


def _draw_lines(random: np.random.Generator, catalogue: Catalogue, orders: Orders) -> tuple[Array, Array, Array]:
    """Each line's order, its product, and whether the user had bought that product before."""
    user_count, order_count = orders.user[-1] + 1, len(orders.user)
    appetite = random.gamma(3.0, 1 / 3.0, user_count)[orders.user] * unit_lognormal(random, 0.45, order_count)
    order, _ = expand(random.poisson(10.8 * appetite * orders.number**-0.42))
    taste = random.integers(TASTES, size=user_count)[orders.user]
    product = catalogue.by_taste.draw(random, taste[order])
    on_errand = random.random(len(order)) < 0.3
    errand = weighted_choice(random, 1 / np.arange(3, ERRANDS + 3), order_count)[order[on_errand]]
    product[on_errand] = catalogue.by_aisle.draw(random, catalogue.aisle_by_errand.draw(random, errand))

    fondness = catalogue.loyalty[product] + random.normal(0, 0.6, user_count)[orders.user[order]]
    order, product = _with_habits(random, catalogue, orders, order, product, fondness)
    empty_orders = np.flatnonzero(np.bincount(order, minlength=order_count) == 0)
    order = np.concatenate([order, empty_orders])
    product = np.concatenate([product, catalogue.by_taste.draw(random, taste[empty_orders])])

    # Sorted by product and then by order, a user's purchases of one product lie together, the first one first.
    product, order = np.divmod(np.unique(product * order_count + order), order_count)
    _, pair_sizes = np.unique(product * user_count + orders.user[order], return_counts=True)
    is_reorder = np.ones(len(order), dtype=bool)
    is_reorder[starts(pair_sizes)] = False
    return order, product, is_reorder


def _with_habits(
    random: np.random.Generator, catalogue: Catalogue, orders: Orders, order: Array, product: Array, fondness: Array
) -> tuple[Array, Array]:
    """Add to the discoveries every later purchase that they lead to."""
    return_chance = 1 / (1 + np.exp(-(fondness + random.normal(-1.1, 1.9, len(order)))))
    cycle_orders = catalogue.cycle_days[product] * unit_lognormal(random, 0.6, len(order))
    cycle_orders /= orders.usual_gap_days[order]
    habit = np.arange(len(order))
    all_orders, all_products = [order], [product]
    while len(habit):
        step = 1 + random.poisson(0.6 * cycle_orders[habit])
        returns = (random.random(len(habit)) < return_chance[habit]) & (step <= orders.orders_left[order])
        habit, order = habit[returns], (order + step)[returns]
        all_orders.append(order)
        all_products.append(product[habit])
    return np.concatenate(all_orders), np.concatenate(all_products)
