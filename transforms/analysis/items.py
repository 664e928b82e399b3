"""What a loop, an index or a method takes out of a container."""

from . import arithmetic
from .values import UNKNOWN, Atom, Fields, Many, Tensor, Value, elements, join, kind_of, one, sequence

_EMPTY_LIST = sequence([])


def iterated(value: Value) -> Value:
    def items(atom: Atom) -> Value:
        if isinstance(atom, Tensor):
            return one(arithmetic.without_axes(atom, 1))
        return UNKNOWN if isinstance(atom, Fields) and atom.is_dict else elements(one(atom))

    return UNKNOWN if value == _EMPTY_LIST else join(map(items, value))  # That is filled out of sight.


def columns(rows: Value) -> Value:
    """What `zip(*table)` gives for a table with these rows."""

    def of(row: Atom) -> Value:
        if isinstance(row, Fields) and not row.is_dict:
            return sequence(one(Many(item)) for _, item in row.items)
        return one(Many(one(Many(iterated(one(row))))))

    return join(map(of, rows))


def read_from(container: Fields | Many, method: str) -> Value:
    items = elements(one(container))
    if method in ("values", "items"):
        return one(Many(items if method == "values" else sequence([UNKNOWN, items]))) if items else UNKNOWN
    return items if method in ("pop", "get") else UNKNOWN


def lacks(container: Atom, key: object) -> bool:
    if not isinstance(container, Fields):
        return False
    return not container.items or (isinstance(key, str) and key not in dict(container.items))


def item_of(value: Value, key: object) -> Value:
    found = []
    for atom in value:
        if isinstance(atom, Fields):
            index = key + len(atom.items) if isinstance(key, int) and key < 0 and not atom.is_dict else key
            found += [item for own, item in atom.items if own == index]
        elif kind_of(atom) is not type(None):
            found.append(iterated(one(atom)))
    return join(found)
