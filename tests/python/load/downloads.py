"""Tiny invented data sets in the layouts of the Instacart, H&M and OTTO downloads. Each returns its directory."""

import csv
import json
import random
from datetime import date, timedelta

PRODUCTS = 30


def _write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def _basket(user, generator):
    """Two staples of the user's own, and one other product."""
    return list(dict.fromkeys([1 + user % 10, 11 + user % 7, generator.randint(18, PRODUCTS)]))


def write_instacart(directory, users=12, orders_each=6):
    """Every third user's last order is a test order, and the others' are train orders."""
    generator, orders, lines = random.Random(0), [], {"prior": [], "train": [], "test": []}
    for user in range(1, users + 1):
        bought = set()
        for number in range(1, orders_each + 1):
            part = "prior" if number < orders_each else "test" if user % 3 == 0 else "train"
            order_id = user * 1000 + number
            orders.append([order_id, user, part, number, number % 7, f"{7 + number % 12:02}", "7.0" * (number > 1)])
            basket = _basket(user, generator)
            lines[part] += [[order_id, product, n, int(product in bought)] for n, product in enumerate(basket, 1)]
            bought.update(basket)
    header = "order_id,user_id,eval_set,order_number,order_dow,order_hour_of_day,days_since_prior_order"
    _write(directory / "orders.csv", header, orders)
    for part in ("prior", "train"):
        _write(
            directory / f"order_products__{part}.csv", "order_id,product_id,add_to_cart_order,reordered", lines[part]
        )
    products = [[n, f'Product {n}, 12"', 1 + n % 4, 1 + n % 2] for n in range(1, PRODUCTS + 1)]
    _write(directory / "products.csv", "product_id,product_name,aisle_id,department_id", products)
    _write(directory / "aisles.csv", "aisle_id,aisle", [[n, f"aisle {n}"] for n in range(1, 5)])
    _write(directory / "departments.csv", "department_id,department", [[n, f"department {n}"] for n in (1, 2)])
    _write(directory / "sample_submission.csv", "order_id,products", [[o[0], "1 2"] for o in orders if o[2] == "test"])
    return directory


def write_hm(directory, users=12, weeks=8):
    """The sample submission lists the customers backwards, after one who is in no other file."""
    generator = random.Random(0)
    lines = [
        [date(2020, 6, 1) + timedelta(7 * week + user % 7), f"{user:064x}", f"0100{product:03}001", 0.025, 1 + user % 2]
        for week in range(weeks)
        for user in range(1, users + 1)
        for product in _basket(user, generator)
    ]
    _write(directory / "transactions_train.csv", "t_dat,customer_id,article_id,price,sales_channel_id", lines)
    _write(
        directory / "articles.csv",
        "article_id,product_code,prod_name,product_type_name,product_group_name,colour_group_name,detail_desc",
        [
            [f"0100{n:03}001", f"0100{n:03}", f"Garment {n}", f"Type {n % 4}", f"Group {n % 2}", "Blue", "Soft, warm."]
            for n in range(1, PRODUCTS + 1)
        ],
    )
    _write(
        directory / "customers.csv",
        "customer_id,FN,Active,club_member_status,fashion_news_frequency,age,postal_code",
        [[f"{user:064x}", "", "", "ACTIVE", "NONE", 20 + user % 50, "ab12"] for user in range(1, users + 1)],
    )
    sample = [[f"{user:064x}", "0100001001"] for user in range(users + 1, 0, -1)]
    _write(directory / "sample_submission.csv", "customer_id,prediction", sample)
    return directory


def write_otto(directory, sessions=56, test_sessions=5):
    """Sessions of five events over the 28 days from 2022-08-01, and then test sessions of two."""
    generator, first_millisecond, day = random.Random(0), 1_659_312_000_000, 86_400_000
    lines = []
    for session in range(sessions + test_sessions):
        product = session % PRODUCTS
        steps = [(product, "clicks"), ((product + 1) % PRODUCTS, "clicks"), (generator.randrange(PRODUCTS), "clicks")]
        steps += [(product, "carts"), (product, "orders")]
        start = first_millisecond + session * 28 * day // sessions
        events = [{"aid": aid, "ts": start + 1001 * n, "type": kind} for n, (aid, kind) in enumerate(steps)]
        lines.append(json.dumps({"session": session, "events": events if session < sessions else events[:2]}) + "\n")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "train.jsonl").write_text("".join(lines[:sessions]))
    (directory / "test.jsonl").write_text("".join(lines[sessions:]))
    return directory
