"""The curves that early courses drew in their notebooks."""

from __future__ import annotations

import importlib
import os
from typing import Any


class Ploter:
    """Curves by their titles. With DISABLE_PLOT=True in the environment it draws nothing."""

    def __init__(self, *titles: str) -> None:
        self.curves: dict[str, list[tuple[Any, Any]]] = {title: [] for title in titles}

    def append(self, title: str, step: Any, value: Any) -> None:
        self.curves[title].append((step, value))

    def reset(self) -> None:
        for points in self.curves.values():
            points.clear()

    def plot(self, path: str | None = None) -> None:
        """Saves the picture, or without a path shows it in place of the notebook cell's output."""
        if os.environ.get("DISABLE_PLOT") == "True":
            return
        pyplot = importlib.import_module("matplotlib.pyplot")
        figure, axes = pyplot.subplots()
        for title, points in self.curves.items():
            if points:
                axes.plot(*zip(*points), label=title)
        axes.legend(loc="upper left")
        if path is None:
            importlib.import_module("IPython.display").display(figure, clear=True)
        else:
            figure.savefig(path)
        pyplot.close(figure)
