import pandas as pd

from benchmarks.datasets import complete_journey


def test_complete_journey_is_written_whole_in_the_input_columns(tmp_path):
    events, products = (pd.read_parquet(path) for path in complete_journey(tmp_path))
    users = pd.read_parquet(tmp_path / "users.parquet")

    assert list(events) == ["user_id", "product_id", "order_id", "occurred_at", "quantity", "price"]
    assert (len(events), events.user_id.nunique()) == (1_469_307, 2_469)
    assert events.price[events.quantity > 0].notna().all()
    assert list(products) == ["product_id", "name", "category", "department", "brand", "manufacturer"]
    assert events.product_id.isin(products.product_id).mean() > 0.99
    assert users.user_id.isin(events.user_id).all()
    assert users.age.between(19, 65).all()
