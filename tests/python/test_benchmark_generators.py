import json

import pandas as pd
import pytest

from benchmarks.generators import GENERATORS, hm, instacart, otto

SCALES = {"instacart": 0.01, "hm": 0.003, "otto": 0.0005}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Each data set at a tiny scale, in chunks small enough that there are several."""
    directory = tmp_path_factory.mktemp("generated")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(instacart, "USERS_PER_CHUNK", 800)
        patch.setattr(hm, "CUSTOMERS_PER_CHUNK", 1500)
        patch.setattr(otto, "SESSIONS_PER_CHUNK", 2500)
        for name, generate in GENERATORS.items():
            generate(directory / name, SCALES[name], 0)
    return directory


def read_sessions(path):
    sessions = [json.loads(line) for line in path.read_text().splitlines()]
    return pd.DataFrame({"session": row["session"], **event} for row in sessions for event in row["events"])


@pytest.mark.parametrize("name", GENERATORS)
def test_the_seed_decides_every_byte(name, tmp_path):
    def contents(seed):
        GENERATORS[name](tmp_path, SCALES[name] / 10, seed)
        return {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    assert contents(1) == contents(1) != contents(2)


def test_the_files_have_the_downloads_names_and_columns(generated):
    headers = {
        f"{file.parent.name}/{file.name}": list(pd.read_csv(file, nrows=0)) for file in generated.glob("*/*.csv")
    }
    article_columns = headers.pop("hm/articles.csv")

    assert len(article_columns) == 25
    assert {"article_id", "product_code", "product_type_name", "colour_group_name"} < set(article_columns)
    assert {name: ",".join(columns) for name, columns in headers.items()} == {
        "instacart/aisles.csv": "aisle_id,aisle",
        "instacart/departments.csv": "department_id,department",
        "instacart/products.csv": "product_id,product_name,aisle_id,department_id",
        "instacart/orders.csv": (
            "order_id,user_id,eval_set,order_number,order_dow,order_hour_of_day,days_since_prior_order"
        ),
        "instacart/order_products__prior.csv": "order_id,product_id,add_to_cart_order,reordered",
        "instacart/order_products__train.csv": "order_id,product_id,add_to_cart_order,reordered",
        "hm/customers.csv": "customer_id,FN,Active,club_member_status,fashion_news_frequency,age,postal_code",
        "hm/sample_submission.csv": "customer_id,prediction",
        "hm/transactions_train.csv": "t_dat,customer_id,article_id,price,sales_channel_id",
    }


def test_instacart_orders_and_lines_agree(generated):
    orders = pd.read_csv(generated / "instacart/orders.csv")
    lines = pd.concat(pd.read_csv(file) for file in generated.glob("instacart/order_products__*.csv"))
    lines = lines.merge(orders, validate="many_to_one").sort_values(["order_number", "add_to_cart_order"])
    is_last = orders.order_number == orders.groupby("user_id").order_number.transform("max")

    assert set(orders.eval_set[is_last]) == {"train", "test"}
    assert set(orders.eval_set[~is_last]) == {"prior"}
    assert set(lines.order_id) == set(orders.order_id[orders.eval_set != "test"])
    assert (orders.days_since_prior_order.isna() == (orders.order_number == 1)).all()
    assert orders.days_since_prior_order.max() == 30
    assert not lines.duplicated(["order_id", "product_id"]).any()
    assert (lines.add_to_cart_order == lines.groupby("order_id").cumcount() + 1).all()
    assert (lines.reordered == lines.duplicated(["user_id", "product_id"])).all()


def test_instacart_has_the_downloads_proportions(generated):
    orders = pd.read_csv(generated / "instacart/orders.csv")
    prior = pd.read_csv(generated / "instacart/order_products__prior.csv")

    assert len(orders) == pytest.approx(3_421_083 * SCALES["instacart"], rel=0.1)
    assert len(prior) == pytest.approx(32_434_489 * SCALES["instacart"], rel=0.1)
    assert (prior.reordered == 0).sum() == pytest.approx(13_307_953 * SCALES["instacart"], rel=0.1)


def test_hm_has_the_downloads_ids_dates_and_proportions(generated):
    lines, articles, customers, submission = (
        pd.read_csv(generated / f"hm/{name}.csv", dtype=str)
        for name in ("transactions_train", "articles", "customers", "sample_submission")
    )

    assert articles.article_id.is_unique and articles.article_id.str.fullmatch(r"0\d{9}").all()
    assert customers.customer_id.is_unique and submission.customer_id.equals(customers.customer_id)
    assert set(lines.article_id) < set(articles.article_id)
    assert set(lines.customer_id) < set(customers.customer_id)
    assert lines.t_dat.is_monotonic_increasing
    assert (lines.t_dat.min(), lines.t_dat.max()) == ("2018-09-20", "2020-09-22")
    assert len(lines) == pytest.approx(31_800_000 * SCALES["hm"], rel=0.1)
    # About 14% in the download. A tiny catalogue adds repeats by chance.
    assert 0.1 < lines.duplicated(["customer_id", "article_id"]).mean() < 0.3


def test_hm_best_sellers_last_for_weeks_but_not_for_a_year(generated):
    lines = pd.read_csv(generated / "hm/transactions_train.csv")
    september, august, year_before = (
        set(lines.article_id[lines.t_dat.str.startswith(month)].value_counts().index[:50])
        for month in ("2020-09", "2020-08", "2019-09")
    )

    assert len(september & august) > 15 > len(september & year_before)


def test_otto_has_four_weeks_of_sessions_and_a_fifth_of_shorter_ones(generated):
    train, test = (read_sessions(generated / f"otto/{name}.jsonl") for name in ("train", "test"))
    lengths, test_lengths = train.groupby("session").size(), test.groupby("session").size()
    fifth_week = otto.FIRST_MILLISECOND + 28 * otto.DAY_MILLISECONDS

    assert list(train) == list(test) == ["session", "aid", "ts", "type"]
    assert train.ts.max() < fifth_week <= test.ts.min() < test.ts.max() < fifth_week + 7 * otto.DAY_MILLISECONDS
    assert train.groupby("session").ts.is_monotonic_increasing.all()
    assert train.session.max() < test.session.min()
    assert (lengths.min(), lengths.median(), lengths.max()) == (2, 6, 500)
    assert test_lengths.min() == 1 and test_lengths.mean() < 5
    assert len(train) == pytest.approx(216_000_000 * SCALES["otto"], rel=0.1)
    shares = train.type.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"clicks": 0.9, "carts": 0.078, "orders": 0.023}, rel=0.2)
