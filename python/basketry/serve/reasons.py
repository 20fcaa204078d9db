"""Names and reasons for a list, as live_lists and reason_texts give them."""

from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from basketry.serve.arrays import ArrayStore, Keys
from basketry.serve.kernels import find_keys
from basketry.serve.query import Query
from basketry.serve.ranking import Selection
from basketry.serve.request import Recommendation

_CACHE_SIZE = 8192
# A reason's index in reason_templates, and its two parameters.
type Reason = tuple[int, int, int]


class ReasonFormatter:
    def __init__(self, store: ArrayStore) -> None:
        self._store, self._templates = store, store.manifest["reason_templates"]
        self.codes = {row["reason_code"]: index for index, row in enumerate(self._templates)}
        self._format_reason = lru_cache(_CACHE_SIZE)(self._render_template)

    def find_reasons(self, query: Query, products: Keys) -> list[Reason]:
        """The first that applies: the visit, the user's history, a seed product, and then the product itself."""
        reasons = np.zeros((len(products), 3), np.int32)
        reasons[:, 0] = np.where(products > 0, query.get_attribute("reason_code", products), self.codes["no_reorder"])
        reasons[:, 1] = query.get_attribute("first_parameter", products)
        keys, history = query.tables["user_product_reasons"].get_rows(query.profile)
        rows = find_keys(keys, products)
        has_history = rows >= 0
        reasons[has_history] = history[rows[has_history]]
        result = [(code, first, second) for code, first, second in reasons.tolist()]
        undecided, seeds = set(range(len(products))), query.seed_products.tolist()
        for code, declared in self._store.manifest["variables"]["pair_reasons"].items():
            if declared["column"].partition(".")[0] not in query.plan.context:
                continue
            for index, steps_ago in enumerate(query.get_column(declared["column"], products).tolist()):
                if steps_ago == steps_ago and index in undecided:
                    undecided.remove(index)
                    if declared["precedes_history"] or not has_history[index]:
                        result[index] = self.codes[code], seeds[int(steps_ago)], 0
        return result

    def format_list(self, query: Query, selection: Selection, reasons: list[Reason]) -> list[Recommendation]:
        columns = [*(part.tolist() for part in selection), reasons, _find_usual_quantities(query, selection.products)]
        ids, names = self._store.strings["product_id"], self._store.strings["name"]
        return [
            Recommendation(
                ids[key] if key else None,
                names[key] if key else None,
                score,
                probability if probability == probability else None,
                *self._format_reason(reason),
                quantity,
            )
            for key, score, probability, reason, quantity in zip(*columns, strict=True)
        ]

    def _render_template(self, reason: Reason) -> tuple[str, str, dict[str, str | int]]:
        row = self._templates[reason[0]]
        text, values = row["template"], ((row["first_name"], reason[1]), (row["second_name"], reason[2]))
        parameters = {name: self._format_parameter(name, value) for name, value in values if name}
        # The first parameter can be a shop's own text, so it is substituted last.
        for name, value in reversed(parameters.items()):
            text = text.replace(f"{{{name}}}", str(value))
        return text, row["reason_code"], parameters

    def _format_parameter(self, name: str, value: int) -> str | int:
        match name:
            case "product" | "category":
                return self._store.strings["name" if name == "product" else name][value]
            case "date":
                return str(date(1970, 1, 1) + timedelta(value))
        return value


def _find_usual_quantities(query: Query, products: Keys) -> list[float | None]:
    """The table usual_quantities omits the products that were always bought singly."""
    keys, values = query.tables["usual_quantities"].get_rows(query.profile)
    rows = zip(find_keys(query.purchases, products).tolist(), find_keys(keys, products).tolist(), strict=True)
    # By way of its shortest text, a single-precision 0.3 stays 0.3.
    return [None if purchase < 0 else 1.0 if row < 0 else float(str(values[row, 0])) for purchase, row in rows]
