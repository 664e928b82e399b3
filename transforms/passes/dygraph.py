"""Statement patterns of dygraph programs that no single rule can take."""

from ..rewrite import Rewrite


def run(rewrite: Rewrite) -> None:
    pass
