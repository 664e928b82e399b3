"""Ways to feed a graph. passes/readers.py has taken the readers whose loop is in sight."""

import ast

from ..analysis.arithmetic import dtypes
from ..analysis.modes import Mode
from ..analysis.project import Call
from ..analysis.values import UNKNOWN, Fields, Many, Tensor, Value, elements, join, one, sequence
from ..engine.members import calls_paddle, member
from ..engine.rule import call, form, moved, todo
from ..signatures import FLUID

LOADER_METHODS = {
    "decorate_tensor_provider": "set_batch_generator",
    "decorate_batch_generator": "set_batch_generator",
    "decorate_paddle_reader": "set_sample_list_generator",
    "decorate_sample_list_generator": "set_sample_list_generator",
    "decorate_sample_generator": "set_sample_generator",
}
_SOURCE_KEYWORDS = dict.fromkeys(["sample_generator", "paddle_reader", "func"], "reader")
_DECORATORS = "buffered cache chain compose firstn map_readers multiprocess_reader shuffle xmap_readers"
_DATASETS = "dataset.DatasetFactory dataset.InMemoryDataset DataFeedDesc"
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


def _lists_by_place(call: Call) -> str | None:
    if call.is_eager or call.literal("return_list") is False:
        return None
    return "with `return_list`, 2.x gives a batch and no longer a list of one for each place. Drop the [0]."


def _only_feeds(call: Call) -> bool:
    return call.project.words_near(call.module).attributes.isdisjoint({"decorate_reader", "feed_parallel"})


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
    ),
    moved("io.DataLoader.from_generator", _FROM_GENERATOR),
    moved("core.EOFException", "paddle.base.core.EOFException"),
    todo(
        "io.DataLoader.from_dataset",
        "2.6 has no loader over a Dataset. Run it with Executor.train_from_dataset, or read its files in a "
        "paddle.io.IterableDataset.",
        Mode.LAYER,
    ),
    call(
        "io.DataLoader",
        "fluid_compat.DataLoader",
        refuse=_lists_by_place,
        is_a="paddle.io.DataLoader",
    ),
    moved("io.Dataset", "paddle.io.Dataset"),
    call(
        "io.BatchSampler",
        "paddle.io.BatchSampler(dataset, shuffle=shuffle, batch_size=batch_size, drop_last=drop_last)",
        unsupported={"indices": "is now `sampler`: pass the list of indices there, and no dataset."},
        is_a="paddle.io.BatchSampler",
    ),
    moved("io.default_collate_fn", "fluid_compat.default_collate_fn"),
    call(
        "DataFeeder", form("paddle.base.DataFeeder", _only_feeds), "fluid_compat.DataFeeder", mode=Mode.LAYER
    ),
    *(
        moved(name, f"paddle.base.{name.removeprefix('dataset.')}", mode=Mode.LAYER)
        for name in _DATASETS.split()
    ),
    *(
        todo(f"dataset.{name}", f'Make it with paddle.base.DatasetFactory().create_dataset("{name}").')
        for name in ("QueueDataset", "FileInstantDataset", "BoxPSDataset")
    ),
    todo("io.ComposeNotAligned", "Catch ValueError, from which the 2.x error derives."),
    moved("io.batch", "paddle.batch"),
    *(moved(f"io.{name}", f"paddle.reader.{name}") for name in _DECORATORS.split()),
    *(
        member(f"io.PyReader.{old}", new, keywords=_SOURCE_KEYWORDS, when=calls_paddle)
        for old, new in LOADER_METHODS.items()
    ),
]
