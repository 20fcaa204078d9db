"""Responses as pandas frames, for Python's API."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

if TYPE_CHECKING:
    from basketry.serve.handler import Explanation
    from basketry.serve.request import RankedList

# The columns of the table `recommendations`.
_COLUMN_TYPES: dict[str, Any] = {
    "user_id": "str",
    "list": "str",
    "rank": "int32",
    "product_id": "str",
    "name": "str",
    "score": "float32",
    "probability": "float32",
    "reason": "str",
    "order_id": "str",
    "session_id": "str",
    "task": "str",
    "reason_code": "str",
    "reason_parameters": "str",
    "usual_quantity": "float32",
}


def create_lists_frame(user_id: str | None, lists: list[RankedList]) -> pd.DataFrame:
    rows = [
        {"user_id": user_id, "list": name, "rank": rank, "task": task}
        | product._asdict()
        | {"reason_parameters": to_json(product.reason_parameters).decode()}
        for task, name, products in sorted(lists, key=lambda ranked: ranked.name)
        for rank, product in enumerate(products, 1)
    ]
    columns = {name: pd.array([row.get(name) for row in rows], dtype) for name, dtype in _COLUMN_TYPES.items()}
    return pd.DataFrame(columns, copy=False)


def create_explanation_frame(explanation: Explanation) -> pd.DataFrame:
    """A row for each product and feature, each product's largest contributions first."""
    products = pd.DataFrame(explanation.products).assign(rank=lambda frame: frame.index + 1)
    rows = np.arange(len(products)).repeat(len(explanation.features))
    columns = np.concatenate([explanation.sort_features(index) for index in range(len(products))])
    frame = products.loc[rows, ["rank", "product_id", "name", "reason"]].reset_index(drop=True)
    return frame.assign(
        feature=np.array(explanation.features)[columns],
        value=explanation.values[rows, columns],
        contribution=explanation.contributions[rows, columns],
        score=products["score"].to_numpy()[rows],
        baseline=explanation.baseline,
    )
