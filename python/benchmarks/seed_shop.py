"""Write the seed shop: an invented grocer whose users have planted habits that tests can look for.

From the project's root:  python python/benchmarks/seed_shop.py
"""

import csv
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

SEED = 2024
FIRST_DAY = datetime(2024, 1, 1)
WEEKS = 26
USER_COUNT = 220

CATALOGUE = {
    ("Produce", "Fruit"): "Bananas|Apples|Oranges|Grapes|Lemons|Strawberries",
    ("Produce", "Vegetables"): "Carrots|Onions|Potatoes|Tomatoes|Spinach|Kale|Avocados|Ginger",
    ("Dairy", "Milk"): "Whole Milk 1 l|Whole Milk 2 l|Oat Drink|Soy Drink",
    ("Dairy", "Cheese"): "Cheddar|Mozzarella|Parmesan|Feta",
    ("Dairy", "Eggs and yogurt"): "Eggs 6|Eggs 12|Plain Yogurt|Butter",
    ("Bakery", "Bread"): "Sourdough|Rye Bread|Bagels|Burger Buns|Croissants",
    ("Pantry", "Pasta and rice"): "Spaghetti|Pasta Sauce|Basmati Rice|Rice Noodles|Quinoa",
    ("Pantry", "Baking"): "Flour|Sugar|Yeast|Cocoa|Vanilla|Baking Powder",
    ("Pantry", "Sauces"): "Soy Sauce|Curry Paste|Coconut Milk|Sesame Oil|Olive Oil|Barbecue Sauce|Mustard",
    ("Pantry", "Breakfast"): "Porridge Oats|Granola|Honey|Peanut Butter",
    ("Meat and fish", "Meat"): "Beef Burgers|Sausages|Chicken Wings|Pork Ribs",
    ("Meat and fish", "Fish and tofu"): "Salmon|Prawns|Tofu",
    ("Drinks", "Hot drinks"): "Ground Coffee 250 g|Ground Coffee 500 g|Coffee Filters|Green Tea",
    ("Drinks", "Cold drinks"): "Orange Juice|Sparkling Water|Cola|Iced Tea|Ginger Beer",
    ("Snacks", "Savoury snacks"): "Tortilla Chips|Salsa|Almonds|Popcorn|Pretzels",
    ("Snacks", "Sweets"): "Dark Chocolate|Wine Gums|Ice Cream|Shortbread",
    ("Household", "Cleaning"): "Dish Soap|Laundry Powder|Paper Towels|Bin Bags|Charcoal",
    ("Household", "Baby"): "Nappies|Baby Wipes|Baby Porridge|Fruit Puree|Baby Shampoo|Rusks",
}
NAMES = [name for names in CATALOGUE.values() for name in names.split("|")]
PRODUCT_IDS = {name: f"p{number:02}" for number, name in enumerate(NAMES, 1)}
BRANDS = ("Own Label", "Greenfield", "Harbour", "Sunny Acre")
REGIONS = ("north", "south", "east", "west")


def _ids(names: str) -> tuple[str, ...]:
    return tuple(PRODUCT_IDS[name] for name in names.split("|"))


# Each user rebuys a few staples, each at its own gap, counted in that user's regular visits.
STAPLES = _ids(
    "Bananas|Apples|Oranges|Carrots|Onions|Potatoes|Tomatoes|Whole Milk 1 l|Whole Milk 2 l|Cheddar|Eggs 6|Eggs 12|"
    "Plain Yogurt|Butter|Sourdough|Rye Bread|Bagels|Spaghetti|Porridge Oats|Ground Coffee 250 g|Ground Coffee 500 g|"
    "Orange Juice|Sparkling Water|Dish Soap|Laundry Powder|Paper Towels|Bin Bags|Tortilla Chips"
)
STAPLE_GAPS_IN_VISITS = (1, 2, 2, 3, 3)
VISIT_GAPS_IN_DAYS = (7, 14, 14, 21, 21, 28)
# The second of a pair is added straight after the first.
PAIRS = (_ids("Spaghetti|Pasta Sauce"), _ids("Tortilla Chips|Salsa"), _ids("Beef Burgers|Burger Buns"))
PAIR_RATE = 0.85
# Most users whose staple is the first change to the second for good, at some week.
SUBSTITUTE = _ids("Whole Milk 1 l|Oat Drink")
# A user's occasional purchases come mostly from one taste.
TASTES = {
    "baker": _ids("Flour|Sugar|Yeast|Cocoa|Vanilla|Baking Powder|Honey|Lemons"),
    "wok": _ids("Soy Sauce|Curry Paste|Coconut Milk|Sesame Oil|Rice Noodles|Basmati Rice|Ginger|Prawns"),
    "grill": _ids("Beef Burgers|Sausages|Chicken Wings|Pork Ribs|Barbecue Sauce|Mustard|Charcoal|Cola"),
    "green": _ids("Kale|Spinach|Avocados|Quinoa|Tofu|Almonds|Green Tea|Soy Drink"),
    "parent": _ids("Nappies|Baby Wipes|Baby Porridge|Fruit Puree|Baby Shampoo|Rusks|Grapes|Wine Gums"),
}
# Hardly sold until the last weeks, then in more orders every week.
RISER = PRODUCT_IDS["Iced Tea"]
RISER_FIRST_WEEK = 21
UNAVAILABLE = _ids("Rye Bread|Pork Ribs")
VARIANT_GROUPS = {
    "whole-milk": _ids("Whole Milk 1 l|Whole Milk 2 l"),
    "eggs": _ids("Eggs 6|Eggs 12"),
    "ground-coffee": _ids("Ground Coffee 250 g|Ground Coffee 500 g"),
}
GUEST_ORDERS = 60
RETURN_RATE = 0.02
BROWSED_ORDER_RATE = 0.07
BROWSING_SESSIONS = 130

EVENT_COLUMNS = "user_id,product_id,occurred_at,order_id,session_id,event_type,quantity,price,position,channel"
Row = Sequence[object]


@dataclass(frozen=True)
class User:
    user_id: str
    taste: str
    visit_gap_days: int
    staple_gaps_in_visits: dict[str, int]
    switch_week: int | None


def users() -> list[User]:
    """Every user, with the habits that their orders follow."""
    chance = random.Random(SEED)
    made = []
    for number in range(1, USER_COUNT + 1):
        staples = chance.sample(STAPLES, len(STAPLE_GAPS_IN_VISITS))
        if number % 8 == 0 and SUBSTITUTE[0] not in staples:
            staples[0] = SUBSTITUTE[0]
        switches = SUBSTITUTE[0] in staples and chance.random() < 0.7
        made.append(
            User(
                user_id=f"u{number:03}",
                taste=list(TASTES)[number % len(TASTES)],
                visit_gap_days=chance.choice(VISIT_GAPS_IN_DAYS),
                staple_gaps_in_visits=dict(zip(staples, STAPLE_GAPS_IN_VISITS, strict=True)),
                switch_week=chance.randrange(8, 20) if switches else None,
            )
        )
    return made


class _Till:
    """Turns the users' habits into event rows."""

    def __init__(self) -> None:
        self.chance = random.Random(SEED + 1)
        self.prices = {product: self.chance.randrange(8, 70) / 10 for product in PRODUCT_IDS.values()}
        self.order_ids = (f"o{number}" for number in count(1))
        self.session_ids = (f"s{number}" for number in count(1))

    def events(self) -> Iterator[Row]:
        everyone = users()
        for user in everyone:
            yield from self._visits(user)
        for _ in range(GUEST_ORDERS):
            day = self.chance.randrange(WEEKS * 7)
            yield from self._order("", day, self._basket(self.chance.sample(STAPLES, 2), "grill", day))
        for user in self.chance.choices(everyone, k=BROWSING_SESSIONS):
            viewed = self.chance.choices(TASTES[user.taste], k=self.chance.randint(2, 5))
            start = self._moment(self.chance.randrange(WEEKS * 7))
            yield from self._browse(user.user_id, start, next(self.session_ids), [(p, "click") for p in viewed])

    def _visits(self, user: User) -> Iterator[Row]:
        phases = {product: self.chance.randrange(gap) for product, gap in user.staple_gaps_in_visits.items()}
        for visit, usual_day in enumerate(
            range(self.chance.randrange(user.visit_gap_days), WEEKS * 7, user.visit_gap_days)
        ):
            day = min(max(usual_day + self.chance.choice((-1, 0, 0, 0, 1)), 0), WEEKS * 7 - 1)
            due = [
                product
                for product, gap in user.staple_gaps_in_visits.items()
                if visit % gap == phases[product] and self.chance.random() < 0.93
            ]
            if user.switch_week is not None and day >= user.switch_week * 7:
                due = [SUBSTITUTE[1] if product == SUBSTITUTE[0] else product for product in due]
            yield from self._order(user.user_id, day, self._basket(due, user.taste, day))

    def _basket(self, due: list[str], taste: str, day: int) -> list[str]:
        wanted = list(due)
        if self.chance.random() < 0.7:
            wanted.append(self.chance.choice(TASTES[taste]))
        if self.chance.random() < 0.15:
            wanted.append(self.chance.choice(list(self.prices)))
        if self.chance.random() < 0.09 * (day // 7 - RISER_FIRST_WEEK + 1):
            wanted.append(RISER)
        basket = []
        for product in wanted:
            basket.append(product)
            basket += [second for first, second in PAIRS if first == product and self.chance.random() < PAIR_RATE]
        return list(dict.fromkeys(basket))

    def _order(self, user_id: str, day: int, basket: list[str]) -> Iterator[Row]:
        moment, order_id, session_id = self._moment(day), next(self.order_ids), ""
        if user_id and self.chance.random() < BROWSED_ORDER_RATE:
            session_id = next(self.session_ids)
            steps = [(product, kind) for product in basket for kind in ("click", "cart")]
            yield from self._browse(user_id, moment - timedelta(minutes=len(steps)), session_id, steps)
        channel = "web" if session_id else self.chance.choice(("web", "app", "app"))
        for position, product in enumerate(basket, 1):
            quantity, price = self.chance.choice((1, 1, 1, 2)), self.prices[product]
            yield user_id, product, moment, order_id, session_id, "order", quantity, price, position, channel
            if position == len(basket) and day < WEEKS * 7 - 2 and self.chance.random() < RETURN_RATE:
                returned_at = moment + timedelta(days=2)
                yield user_id, product, returned_at, next(self.order_ids), "", "return", -quantity, price, "", channel

    def _browse(self, user_id: str, start: datetime, session_id: str, steps: list[tuple[str, str]]) -> Iterator[Row]:
        for minute, (product, kind) in enumerate(steps):
            yield user_id, product, start + timedelta(minutes=minute), "", session_id, kind, "", "", "", "web"

    def _moment(self, day: int) -> datetime:
        return FIRST_DAY + timedelta(days=day, minutes=self.chance.randrange(8 * 60, 21 * 60))


def _products() -> Iterator[Row]:
    groups = {product: group for group, members in VARIANT_GROUPS.items() for product in members}
    for (department, category), names in CATALOGUE.items():
        for name in names.split("|"):
            product = PRODUCT_IDS[name]
            is_available = str(product not in UNAVAILABLE).lower()
            yield product, name, category, department, groups.get(product, ""), is_available, BRANDS[len(name) % 4]


def _users() -> Iterator[Row]:
    chance = random.Random(SEED + 2)
    for user in users():
        yield user.user_id, chance.randint(24, 40 if user.taste == "parent" else 78), chance.choice(REGIONS)


def write_seeds(directory: Path) -> None:
    """Write the three seed files into a directory."""
    events = sorted(_Till().events(), key=lambda row: str(row[2]))
    for name, header, rows in (
        ("seed_events", EVENT_COLUMNS, events),
        ("seed_products", "product_id,name,category,department,variant_group,is_available,brand", list(_products())),
        ("seed_users", "user_id,age,region", list(_users())),
    ):
        with (directory / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


if __name__ == "__main__":
    write_seeds(Path(__file__).resolve().parents[2] / "seeds")
