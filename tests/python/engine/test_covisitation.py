"""Co-visitation against a slow reference, on seeded random sessions."""

import random
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import permutations, product

import pytest

from replay import Replay

TYPE_WEIGHTS = {"click": 1, "cart": 6, "order": 3}
AS_OF = datetime(2024, 7, 1)
FIRST_DAY = AS_OF - timedelta(days=70)
MIN_BUYER_COUNT = 3


def compute_weights(sessions, cutoff):
    """By (kind, product, other product), each session's weight. A session lists (time, product, event type).

    A product has the time of its last event, its heaviest event type, and the steps of its first and last events.
    """
    weights = defaultdict(list)
    for session in sessions:
        events = defaultdict(list)
        for step, (time, product_id, event_type) in enumerate(session[-30:]):
            events[product_id].append((step, time, TYPE_WEIGHTS[event_type]))
        for pair in permutations(events, 2):
            firsts, seconds = map(events.get, pair)
            distance = abs(seconds[-1][1] - firsts[-1][1])
            steps = [
                second[0] - first[0] for first, second in product((firsts[0], firsts[-1]), (seconds[0], seconds[-1]))
            ]
            min_steps, type_weights = min(map(abs, steps)), [max(row[2] for row in rows) for rows in (firsts, seconds)]
            values = {"buy_to_buy": min(type_weights) > 1}
            if distance < timedelta(days=1):
                values |= {"click": 1 + 3 * (firsts[-1][1] - FIRST_DAY) / (cutoff - FIRST_DAY), "buy": type_weights[1]}
                values |= {"forward": (max(steps) > 0) / min_steps**0.5, "next_step": 1 in steps}
            if any(values.values()):
                values |= {"near_in_steps": 1 / min_steps, "near_in_time": 1 / (1 + distance.total_seconds() / 120)}
                for kind, value in values.items():
                    weights[kind, *pair].append(value)
    return weights


def create_replay(sessions):
    """Each session is of another user. One more event fixes the shop's first day."""
    events = [
        {"user_id": str(user), "occurred_at": time, "product_id": product_id, "event_type": event_type, "quantity": 1}
        for user, session in enumerate([*sessions, [(FIRST_DAY, "first", "click")]])
        for time, product_id, event_type in session
    ]
    return Replay.create({"task": "session", "as_of": AS_OF.date(), "train_periods": 2}, events=events)


def test_weights_equal_reference_and_need_three_users():
    generator, sessions = random.Random(0), []
    for length in [*generator.choices(range(1, 7), k=60), 35]:
        time, gaps = AS_OF - timedelta(days=6), [0.001, 30, 600, 70_000] if length < 10 else [1]
        sessions.append(
            [
                (time := time + timedelta(seconds=generator.choice(gaps)), str(generator.randrange(14)), event_type)
                for event_type in generator.choices(["click", "cart"], k=length)
            ]
        )
    sessions += [[(AS_OF - timedelta(hours=2), "0", "cart"), (AS_OF - timedelta(hours=1), "1", "order")]] * 3
    weights, replay = compute_weights(sessions, AS_OF), create_replay(sessions).build("covisitation_pairs")
    rows = replay.fetch_rows("select kind, product_id, other_product_id, weight, buyer_count from covisitation_pairs")
    expected = {
        key: sum(values)
        for key, values in weights.items()
        if any(values) and len(weights.get(("click", *key[1:]), ())) >= MIN_BUYER_COUNT
    }
    assert 200 < len(expected) < len(weights)
    assert {row[:3]: row[3] for row in rows} == pytest.approx(expected, rel=1e-5)
    for _, first, second, _, buyer_count in rows:
        assert buyer_count == sum({first, second} <= {event[1] for event in session[-30:]} for session in sessions)


def test_each_snapshot_keeps_strongest_neighbours_of_its_own_past():
    generator, sessions = random.Random(0), []
    for _ in range(150):
        start = AS_OF - timedelta(days=generator.randint(1, 70), hours=-generator.uniform(1, 20))
        products = generator.sample(["hub", *map(str, generator.choices(range(200), k=4))], 5)
        event_types = generator.choices(["click", "cart"], k=5)
        sessions.append([(start + timedelta(minutes=step), products[step], event_types[step]) for step in range(5)])
    replay = create_replay(sessions).build("covisits")
    neighbour_count = 2 * replay.fetch_scalar("select neighbour_count from task_plans")
    snapshots = replay.fetch_rows("select snapshot_id, cutoff_day from snapshots")
    assert len(snapshots) > 3
    for snapshot, cutoff_day in snapshots:
        cutoff = datetime(1970, 1, 1) + timedelta(cutoff_day)
        weights = compute_weights([session for session in sessions if session[0][0] < cutoff], cutoff)
        strengths = defaultdict(float)
        for (kind, first, other), values in weights.items():
            if first == "hub":
                strengths[other] += sum(values) * {"click": 0.4, "buy": 0.5, "buy_to_buy": 3, "near_in_steps": 2}.get(
                    kind, 0
                )
        rows = replay.fetch_rows(f"""
            select others.product_id, click * smoothed_product_visits from covisits
            inner join catalogue as products using (product_key)
            inner join catalogue as others on other_key = others.product_key
            where snapshot_id = {snapshot} and products.product_id = 'hub'
        """)
        strongest = sorted(strengths, key=strengths.get, reverse=True)[:neighbour_count]
        assert dict(rows) == pytest.approx(
            {other: sum(weights["click", "hub", other]) for other in strongest}, rel=1e-5
        )
        assert snapshot > 0 or len(strengths) > neighbour_count
