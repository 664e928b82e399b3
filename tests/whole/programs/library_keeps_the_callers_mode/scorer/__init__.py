# ruff: noqa: F401
from paddle.fluid.layers import relu

from .fixed import doubled
from .model import Scorer, SquaringScorer
