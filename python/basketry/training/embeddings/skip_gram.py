"""Skip-gram embeddings of sessions, with products as the words."""

import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A small log is read several times, up to about this many events in total.
_TARGET_EVENT_COUNT = 1_200_000
_MAX_EPOCHS = 16


def fit_skip_gram(products: NDArray[Any], offsets: NDArray[Any], dimensions: int = 32) -> NDArray[np.float32]:
    """A vector for each product index up to the highest given. Session n is `products[offsets[n]:offsets[n + 1]]`."""
    import fasttext

    vectors = np.zeros((products.max(initial=-1) + 1, dimensions), np.float32)
    words = products.astype(str).tolist()
    sessions = [" ".join(words[start:end]) for start, end in pairwise(offsets.tolist()) if end - start > 1]
    if not sessions:
        return vectors
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "sessions.txt"
        path.write_text("\n".join(sessions) + "\n", encoding="ascii")
        model = fasttext.train_unsupervised(
            str(path),
            model="skipgram",
            dim=dimensions,
            ws=3,
            neg=2,
            lr=0.07,
            epoch=int(np.clip(_TARGET_EVENT_COUNT // len(words), 1, _MAX_EPOCHS)),
            minCount=1,
            # Subwords are disabled: the digits of a product index carry no meaning.
            maxn=0,
            bucket=0,
            # In a small catalogue every product is frequent, and the default threshold would skip most events.
            t=max(1e-3, 1 / len(vectors)),
            # A second thread would make the order of updates nondeterministic.
            thread=1,
            verbose=0,
        )
    for word, vector in zip(model.words, model.get_input_matrix(), strict=True):
        if word.isdigit():
            vectors[int(word)] = vector
    return vectors
