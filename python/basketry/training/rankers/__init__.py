"""Rankers by name. A training library is imported only when a ranker needs it."""

from basketry.training.rankers.base import Ranker
from basketry.training.rankers.frame import Frame
from basketry.training.rankers.parallel import fit_in_parallel
from basketry.training.rankers.registry import RANKER_NAMES, create_ranker, load_ranker

__all__ = ["RANKER_NAMES", "Frame", "Ranker", "create_ranker", "fit_in_parallel", "load_ranker"]
