"""What static programs use too, run eagerly."""

import numpy as np
import paddle.fluid as fluid
from given import floats, ints
from paddle.fluid import layers
from paddle.fluid.contrib.layers import BasicGRUUnit, BasicLSTMUnit


def samples():
    for index in range(5):
        yield np.array([index, 0.5], "float32"), np.array([index])


def case_loader_from_a_generator():
    with fluid.dygraph.guard():
        loader = fluid.io.DataLoader.from_generator(capacity=2, return_list=True)
        loader.set_sample_list_generator(fluid.io.batch(samples, 2), places=fluid.CPUPlace())
        return [[column.numpy() for column in batch] for _ in range(2) for batch in loader()]


def loader_of_a_static_version():
    inputs = [fluid.data("x", [None, 2], "float32"), layers.data("y", [1], dtype="int64")]
    return fluid.io.DataLoader.from_generator(inputs, capacity=2, return_list=True)


def case_inputs_that_dygraph_never_uses():
    with fluid.dygraph.guard():
        loader = loader_of_a_static_version()
        loader.set_sample_list_generator(fluid.io.batch(samples, 2), places=fluid.CPUPlace())
        return [[column.numpy() for column in batch] for batch in loader()]


class Rows(fluid.io.Dataset):
    def __getitem__(self, index):
        return np.array([index, 1.5], "float32")

    def __len__(self):
        return 3


def case_loader_of_a_dataset():
    with fluid.dygraph.guard():
        loader = fluid.io.DataLoader(Rows(), places=fluid.CPUPlace(), return_list=True, batch_size=2)
        return [[column.numpy() for column in batch] for batch in loader()]


def case_arrays_and_branches():
    with fluid.dygraph.guard():
        x, index = floats(2, 3), layers.zeros([1], "int64")
        array = layers.array_write(x, index)
        layers.array_write(layers.cond(layers.mean(x) < 9, lambda: x * 2, lambda: x), index + 1, array)
        joined, _ = layers.tensor_array_to_tensor(array)
        return joined.numpy(), layers.array_read(array, index).numpy(), layers.array_length(array)


def case_masks_and_counts():
    with fluid.dygraph.guard():
        total = layers.zeros([1], "int32")
        share = layers.accuracy(floats(9, 3), ints(9, 1, high=3), total=total)
        return layers.sequence_mask(ints(3), 4).numpy(), share.numpy(), total.numpy()


def case_units():
    with fluid.dygraph.guard():
        start = fluid.ParamAttr(initializer=fluid.initializer.Constant(0.3))
        gru, lstm = BasicGRUUnit("gru", 2, start), BasicLSTMUnit("lstm", 2, start)
        x, hidden = floats(2, 3), floats(2, 2)
        results = [gru(x, hidden), *lstm(x, hidden, hidden)]
        names = [{key: value.name for key, value in unit.state_dict().items()} for unit in (gru, lstm)]
        return [result.numpy() for result in results], names
