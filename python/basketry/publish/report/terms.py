"""The display names and definitions of the engine's identifiers. An unknown identifier is shown as it is."""

from basketry.publish.report.formatting import Row, format_period

# Each task's name and question.
_TASKS = {
    "next_period": ("Next {period}", "What will each user buy in the next {period}?"),
    "next_basket": ("Next order", "What is in each user's next order?"),
    "cart": ("Cart", "What else goes into this cart?"),
    "session": ("Session", "What will this visitor click, add to the cart and order?"),
}
LISTS = {
    "top": "the products most likely to be bought, familiar or new",
    "buy_again": "products that the user has bought before",
    "discover": "products that the user has never bought",
    "due": "reminders of products that the user is likely to need again now",
    "reorder": "the set of earlier products expected in the next order",
    "click": "what the visitor will click next",
    "cart": "what the visitor will add to the cart",
    "order": "what the visitor will order",
}
METRICS = {
    "map": ("MAP", "mean average precision: 1 if what was bought fills the top of the list, 0 if none of it is listed"),
    "ndcg": ("NDCG", "the hits, discounted by their rank, over the best possible: from 0 to 1"),
    "pooled_recall": ("recall", "the share of what users went on to choose that their list held"),
    "weighted_recall": ("weighted recall", "the lists' recall, with orders weighted most and clicks least"),
    "precision": ("precision", "the share of the listed products that were then bought"),
    "f1": ("F1", "the overlap of the predicted and the real set, from 0 to 1"),
}
# The strategies that need no training.
BASELINES = {
    "best_sellers": ("best-sellers", "the same recent best-sellers for everyone"),
    "decayed_frequency": ("own habits", "each user's own products, the frequent and recent first"),
    "session_rules": ("session rules", "the visit's own products, then those viewed with them"),
    "popularity": ("all-time popularity", "the most ordered products"),
    "repurchase": ("recent repurchases", "the user's recent purchases, then best-sellers"),
    "repurchase_neighbours": ("repurchases and neighbours", "recent purchases, then what their other buyers chose"),
    "personal": ("reorder score", "the user's own products, by how often and how lately they were reordered"),
    "rules": ("association rules", "what other orders held together with the same products"),
    "markov": ("Markov chain", "what usually goes into the cart next"),
    "last_order": ("the last order", "the user's last order, repeated"),
}
STRATEGIES = BASELINES | {
    "ensemble": ("ensemble", "a blend of the trained rankers"),
    "gated_ensemble": ("gated ensemble", "the ensemble, with association rules for users with few orders"),
    "lightgbm": ("LightGBM", "a ranker of boosted trees"),
    "xgboost": ("XGBoost", "a ranker of boosted trees"),
    "catboost": ("CatBoost", "a ranker of boosted trees"),
    "neural_ranker": ("neural ranker", "a small neural network"),
    "probability": ("predicted probability", "a reminder wherever the probability of a purchase passes a threshold"),
    "half": ("probability over 0.5", "every product that is more likely than not"),
    "threshold": ("tuned threshold", "every product above the probability that did best on validation"),
    "expected_f1": ("highest expected F1", "the set whose expected F1 is highest"),
}
# The candidate sources and feature groups whose identifiers don't explain themselves.
SIGNALS = {
    "affinity": "the user's categories",
    "best_sellers": "best-sellers",
    "browsed": "viewed on earlier visits",
    "cart": "this cart or visit",
    "completion": "completes the cart",
    "covisitation": "viewed together",
    "embeddings": "learned similarity",
    "factorization": "similar users' purchases",
    "markov": "added next",
    "neighbours": "same buyers",
    "product": "the product's sales",
    "repurchase": "the user's own purchases",
    "rules": "bought together",
    "segment": "popular in the user's segment",
    "sources": "rank as a candidate",
    "successions": "bought in the order after",
    "unbought": "popular, and new to the user",
    "user": "the user's activity",
    "viewed": "most viewed",
}


def get_task_name(task: str, horizon_days: int) -> str:
    return _TASKS.get(task, (task,))[0].replace("{period}", format_period(horizon_days))


def get_question(task: str, horizon_days: int) -> str:
    return _TASKS.get(task, (task,))[-1].replace("{period}", format_period(horizon_days))


def format_identifier(identifier: str) -> str:
    return identifier.replace("_", " ")


def get_list_name(name: str) -> str:
    return f"“{format_identifier(name)}”"


def get_strategy_name(strategy: str) -> str:
    return STRATEGIES.get(strategy, (format_identifier(strategy),))[0]


def get_metric_name(entry: Row) -> str:
    """The metric of a leaderboard row, such as MAP@12."""
    return METRICS.get(entry["metric"], (entry["metric"],))[0] + (f"@{entry['k']}" if entry["k"] else "")


def describe_metric(entry: Row) -> str:
    cutoff = f", over the first {entry['k']} products" if entry["k"] else ""
    return f"{get_metric_name(entry)} is {METRICS.get(entry['metric'], ('the score',))[-1]}{cutoff}."
