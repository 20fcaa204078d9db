import os
import subprocess
import sys

import numpy as np
import pytest

from basketry.training.embeddings.als import fit_als
from basketry.training.embeddings.ease import fit_ease
from basketry.training.embeddings.neighbours import find_nearest
from basketry.training.embeddings.skip_gram import fit_skip_gram

CATEGORIES, CATEGORY_PRODUCTS, USERS, USER_EVENTS = 8, 25, 400, 10
USER_OF_EVENT = np.repeat(np.arange(USERS), USER_EVENTS)
OFFSETS = np.arange(USERS + 1) * USER_EVENTS
# Each user keeps to one category.
PRODUCTS = USER_OF_EVENT % CATEGORIES * CATEGORY_PRODUCTS
PRODUCTS += np.random.default_rng(0).integers(CATEGORY_PRODUCTS, size=len(PRODUCTS))


def normalise(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.filterwarnings("error")
def test_als_recovers_categories_without_output(capfd):
    users, products = fit_als(USER_OF_EVENT, PRODUCTS, np.ones(len(PRODUCTS)), thread_count=1, dimensions=8)
    indices, _ = find_nearest(users, products, 20, thread_count=1)
    assert (indices // CATEGORY_PRODUCTS == np.arange(USERS)[:, None] % CATEGORIES).mean() > 0.95
    assert capfd.readouterr() == ("", "")


def test_als_is_independent_of_threads_and_row_order():
    weights = 1.0 + PRODUCTS % 3
    np.testing.assert_equal(
        fit_als(USER_OF_EVENT, PRODUCTS, weights, thread_count=1),
        fit_als(USER_OF_EVENT[::-1], PRODUCTS[::-1], weights[::-1], thread_count=2),
    )


def test_als_accepts_empty_and_single_row_input():
    empty, one = np.zeros(0, np.int64), np.zeros(1, np.int64)
    assert [vectors.shape for vectors in fit_als(empty, empty, np.ones(0), thread_count=1)] == [(0, 32), (0, 32)]
    vectors = np.array(fit_als(one, one, np.ones(1), thread_count=1))
    assert vectors.shape == (2, 1, 32)
    assert np.isfinite(vectors).all()


def test_skip_gram_clusters_categories():
    vectors = normalise(fit_skip_gram(PRODUCTS, OFFSETS))
    indices, _ = find_nearest(vectors, vectors, 10, thread_count=1)
    assert (indices // CATEGORY_PRODUCTS == np.arange(len(vectors))[:, None] // CATEGORY_PRODUCTS).mean() > 0.95


def test_skip_gram_is_deterministic_across_processes(tmp_path):
    np.savez(tmp_path / "log.npz", products=PRODUCTS, offsets=OFFSETS)
    script = (
        "import numpy; from basketry.training.embeddings.skip_gram import fit_skip_gram;"
        "numpy.save('vectors.npy', fit_skip_gram(**numpy.load('log.npz')))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "vectors.npy"), fit_skip_gram(PRODUCTS, OFFSETS))


def test_skip_gram_gives_zeros_without_context():
    assert fit_skip_gram(np.zeros(0, np.int64), np.array([0])).shape == (0, 32)
    assert not fit_skip_gram(np.array([0]), np.array([0, 1])).any()
    assert np.isfinite(fit_skip_gram(np.array([0, 0]), np.array([0, 2]))).all()
    assert fit_skip_gram(np.array([4, 0, 2]), np.array([0, 1, 3])).any(axis=1).tolist() == [
        True,
        False,
        True,
        False,
        False,
    ]


def test_ease_links_products_within_category():
    products, neighbours, coefficients = fit_ease(USER_OF_EVENT, PRODUCTS, np.ones(len(PRODUCTS)), 3)
    assert (products // CATEGORY_PRODUCTS == neighbours // CATEGORY_PRODUCTS).all()
    assert (products != neighbours).all()
    assert len(coefficients) == 3 * CATEGORIES * CATEGORY_PRODUCTS


@pytest.mark.parametrize("thread_count", [1, 2])
def test_find_nearest_matches_stable_sort_across_blocks(thread_count):
    queries, items = np.split(np.random.default_rng(0).integers(-9, 9, (2800, 8)).astype(np.float32), [600])
    indices, scores = find_nearest(queries, items, 5, thread_count)
    np.testing.assert_array_equal(indices, np.argsort(-queries @ items.T, kind="stable")[:, :5])
    np.testing.assert_array_equal(scores, -np.sort(-queries @ items.T)[:, :5])


def test_find_nearest_pads_missing_neighbours():
    one = np.ones((1, 2), np.float32)
    assert find_nearest(one, one, 3, thread_count=1)[0].tolist() == [[0, -1, -1]]
    assert find_nearest(one, one[:0], 2, thread_count=1)[0].tolist() == [[-1, -1]]
    assert find_nearest(one[:0], one, 2, thread_count=1)[0].shape == (0, 2)
