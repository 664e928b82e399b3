import zlib

import numpy as np
import paddle.fluid as fluid


def fixed(name, *shape, **options):
    """A named parameter whose first values depend on its name alone."""
    values = np.random.RandomState(zlib.crc32(name.encode())).uniform(-0.4, 0.4, shape)
    first = fluid.initializer.NumpyArrayInitializer(values.astype("float32"))
    return fluid.ParamAttr(name=name, initializer=first, **options)


def batches(count=3):
    random = np.random.RandomState(0)
    for _ in range(count):
        yield {"x": random.randn(5, 4).astype("float32"), "y": random.randn(5, 1).astype("float32")}


def show(label, *values):
    print("OUT", label, *["%.6f" % number for value in values for number in np.ravel(value)[:6]])


def sequences(rows, *lengths):
    return fluid.create_lod_tensor(rows, list(lengths), fluid.CPUPlace())


def started(exe):
    """The executor, after every parameter has been set to values that depend on its name alone."""
    exe.run(fluid.default_startup_program())
    for parameter in fluid.default_main_program().all_parameters():
        values = np.random.RandomState(zlib.crc32(parameter.name.encode())).uniform(-1, 1, parameter.shape)
        tensor = fluid.global_scope().find_var(parameter.name).get_tensor()
        tensor.set(values.astype("float32"), fluid.CPUPlace())
    return exe


def show_all(label, *values):
    """Every entry, and the lengths of what was fetched with them."""
    for value in values:
        lengths = value.recursive_sequence_lengths() if hasattr(value, "lod") else []
        print("OUT", label, lengths, list(np.shape(np.array(value))), *np.array(value).ravel().tolist())
