"""Whether a vertex of a graph leads to a wanted one, for many vertices in the time of one search."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def reach_test(
    successors: Callable[[Vertex], Iterable[Vertex]], is_wanted: Callable[[Vertex], bool]
) -> Callable[[Vertex], bool]:
    """A search settles every vertex that it visits, by keeping those of a cycle together."""
    known: dict[Vertex, bool] = {}

    def test(start: Vertex) -> bool:
        # Each open vertex leads to one on the path. `cycles` has the number of the first in each cycle.
        open_: dict[Vertex, int] = {}
        cycles: list[int] = []
        path: list[tuple[int, Iterator[Vertex]]] = [(-1, iter([start]))]
        while path:
            number, rest = path[-1]
            for vertex in rest:
                if vertex in open_:
                    while cycles[-1] > open_[vertex]:
                        cycles.pop()
                elif known[vertex] if vertex in known else is_wanted(vertex):
                    known.update(dict.fromkeys([*open_, vertex], True))
                    return True
                elif vertex not in known:
                    cycles.append(open_.setdefault(vertex, len(open_)))
                    path.append((open_[vertex], iter(successors(vertex))))
                    break
            else:
                path.pop()
                if cycles[-1:] == [number]:
                    cycles.pop()
                    while len(open_) > number:
                        known[open_.popitem()[0]] = False
        return False

    return test
