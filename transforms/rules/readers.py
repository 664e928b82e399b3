"""Ways to feed a graph. passes/readers.py has taken the readers whose loop is in sight."""

import ast

from ..analysis.arithmetic import dtypes
from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, Fields, Many, Tensor, Value, elements, join, one, sequence
from ..rule import call, form, moved
from ..signatures import FLUID

_DECORATORS = "buffered cache chain compose firstn map_readers multiprocess_reader shuffle xmap_readers"
_FROM_GENERATOR = "paddle.base.io.DataLoader.from_generator"


def _slots(maker: Call) -> Value:
    if maker.api != f"{FLUID}.layers.py_reader":
        return maker.value("feed_list")
    shapes, types = maker.written("shapes"), maker.written("dtypes")
    if (
        not isinstance(shapes, ast.List)
        or not isinstance(types, ast.List)
        or len(shapes.elts) != len(types.elts)
    ):
        return one(Many(frozenset(map(Tensor, dtypes(elements(maker.value("dtypes")))))))
    slots = []
    for shape, dtype in zip(shapes.elts, types.elts, strict=True):
        sizes = shape.elts if isinstance(shape, ast.List | ast.Tuple) else []
        batched = bool(sizes) and ast.unparse(sizes[0]) == "-1"
        names = dtypes(maker.project.value(maker.module, dtype))
        slots.append(frozenset(Tensor(name, len(sizes) or None, batched) for name in names))
    return sequence(slots)


def _read(call: Call) -> Value:
    """One variable bare, several as a list."""
    module, found = call.module, []
    for statement in call.assignments("reader"):
        made = getattr(statement, "value", statement)
        maker = call.project.bind(
            module, made, f"{FLUID}.layers.py_reader", f"{FLUID}.layers.create_py_reader_by_data"
        )
        for atom in _slots(maker) if maker else one(Many(one(Tensor()))):
            found.append(atom.items[0][1] if isinstance(atom, Fields) and len(atom.items) == 1 else one(atom))
    return join(found) if found else UNKNOWN


RULES = [
    call("layers.py_reader", "fluid_compat.py_reader", mode=Mode.DRIVER),
    call(
        "layers.create_py_reader_by_data",
        f"{_FROM_GENERATOR}(feed_list=feed_list, capacity=capacity, use_double_buffer=use_double_buffer, "
        "iterable=False)",
        drop="name",
        mode=Mode.DRIVER,
    ),
    call("layers.read_file", "fluid_compat.read_file", mode=Mode.LAYER, gives=_read),
    # The loader has its own buffer.
    call(
        "layers.double_buffer",
        "reader",
        drop="place name",
        mode=Mode.LAYER,
        gives=lambda call: call.value("reader"),
    ),
    call(
        "io.PyReader",
        form(
            f"{_FROM_GENERATOR}(feed_list=feed_list, capacity=capacity, use_double_buffer=use_double_buffer, "
            "iterable=iterable, return_list=return_list)"
        ),
        mode=Mode.NEUTRAL,
    ),
    moved("io.DataLoader.from_generator", _FROM_GENERATOR, mode=Mode.NEUTRAL),
    moved("core.EOFException", "paddle.base.core.EOFException", mode=Mode.NEUTRAL),
    moved("DataFeeder", "paddle.base.DataFeeder", mode=Mode.LAYER),
    moved("io.batch", "paddle.batch", mode=Mode.NEUTRAL),
    *(moved(f"io.{name}", f"paddle.reader.{name}", mode=Mode.NEUTRAL) for name in _DECORATORS.split()),
]
