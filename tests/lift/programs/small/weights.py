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
