"""Works out values that depend on each other, and only those that are asked for.

Each variable, function result and attribute is a cell. A cell is worked out when it is first asked
for, and again whenever a cell that it read has grown, until nothing changes.
"""

import ast
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from .modules import Module
from .values import NOTHING, UNKNOWN, Value, widen

_MOST_GROWTH = 40
_DEEPEST_CHAIN = 60
# One of the methods that work a cell out, and its arguments.
_Recipe = tuple[Any, ...]


@dataclass(eq=False, slots=True)
class _Cell:
    recipe: _Recipe
    value: Value = NOTHING
    growth: int = 0
    readers: "dict[_Cell, None]" = field(default_factory=dict)


class FixedPoint(ABC):
    def __init__(self) -> None:
        self._cells: dict[_Recipe, _Cell] = {}
        self._pending: dict[_Cell, None] = {}
        self._current: _Cell | None = None
        self._depth = 0
        self._seen: dict[ast.expr, Value] = {}
        # What each cell saw at its latest turn. Once no cell is pending, that can no longer change.
        self._seen_by: dict[_Cell, dict[ast.expr, Value]] = {}
        self._settled: dict[ast.expr, Value] = {}

    @abstractmethod
    def _evaluate(self, module: Module, node: ast.expr) -> Value:
        """The value as far as the cells show it now. It reads them through `_read`."""

    def value(self, module: Module, node: ast.expr) -> Value:
        if (value := self._settled.get(node)) is not None:
            return value
        if self._depth:
            return self._evaluate(module, node)
        self._depth = 1
        try:
            while True:
                value = self._evaluate(module, node)
                if not self._pending:
                    self._settled.update(self._seen)
                    for seen in self._seen_by.values():
                        self._settled.update(seen)
                    return value
                self._solve()
        finally:
            self._depth, self._seen, self._seen_by = 0, {}, {}

    def forget(self) -> None:
        """Cells refer to each other, and to this object."""
        for cell in self._cells.values():
            cell.readers.clear()
        self._cells.clear()

    def _solve(self) -> None:
        while self._pending:
            cells, self._pending = self._pending, {}
            for cell in cells:
                self._pending.pop(cell, None)
                self._update(cell)
        self._seen = {}

    def _update(self, cell: _Cell) -> None:
        outer, old = (self._current, self._seen), cell.value
        self._current = cell
        self._seen = self._seen_by[cell] = {}
        self._depth += 1
        try:
            found = UNKNOWN if cell.growth > _MOST_GROWTH else cell.recipe[0](*cell.recipe[1:])
        finally:
            self._depth -= 1
            self._current, self._seen = outer
        if not found <= old and (new := widen(old | found if old else found)) != old:
            cell.value = new
            cell.growth += 1
            self._pending.update(cell.readers)

    def _read(self, *recipe: Any) -> Value:
        if (cell := self._cells.get(recipe)) is None:
            cell = self._cells[recipe] = _Cell(recipe)
            # Working it out at once spares its reader a second turn.
            if self._depth < _DEEPEST_CHAIN:
                self._update(cell)
            else:
                self._pending[cell] = None
        if self._current is not None:
            cell.readers[self._current] = None
        return cell.value
