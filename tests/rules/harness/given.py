"""Inputs and options for the cases in ../programs. It is never migrated: it runs as it is on every Paddle."""

import importlib.util
import zlib

import numpy as np
import paddle

IS_OLD = importlib.util.find_spec("paddle.fluid") is not None
if IS_OLD:
    import paddle.fluid as base
else:
    import paddle.base as base

FEEDS = {}


def options(**settings):
    """`gradients=False`, `for_test=True`, `random=True` (compare statistics), `steps=N`, `tolerance=X`."""

    def apply(case):
        case.options = settings
        return case

    return apply


def builds_a_graph(case):
    """Marks a case in a dygraph topic that also runs a static program, and so cannot run on Paddle 3."""
    return case


def generator(key):
    return np.random.RandomState(zlib.crc32(str(key).encode()))


def feed(variable, value):
    """Say what an input that the case declared itself is fed. Others get seeded numbers."""
    FEEDS[variable.name] = value
    return variable


def tensor(values, dtype=None, batched=False, lengths=None):
    """An input with these values. `batched` declares its first size as -1, and `lengths` gives it a LoD."""
    array = np.array(values, dtype)
    array = array.astype("float32") if dtype is None and array.dtype == "float64" else array
    name = f"given_{len(FEEDS)}"
    FEEDS[name] = base.create_lod_tensor(array, [lengths], base.CPUPlace()) if lengths else array
    if base.framework.in_dygraph_mode():
        made = base.dygraph.to_variable(array) if IS_OLD else paddle.to_tensor(array)
    else:
        shape = [-1, *array.shape[1:]] if batched or lengths else list(array.shape)
        made = (base.data if IS_OLD else paddle.static.data)(
            name, shape, array.dtype.name, int(bool(lengths))
        )
    made.stop_gradient = array.dtype.kind != "f"
    return made


def floats(*shape, low=-2.0, high=2.0, dtype="float32", **more):
    return tensor(generator(len(FEEDS)).uniform(low, high, shape), dtype, **more)


def ints(*shape, low=0, high=4, dtype="int64", **more):
    return tensor(generator(len(FEEDS)).randint(low, high, shape), dtype, **more)


def hidden(value):
    """The value, out of the analysis's sight."""
    return value
