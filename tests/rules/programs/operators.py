import argparse
import collections
import copy
import functools
import json
import operator
import queue

import numpy as np
import paddle.fluid as fluid
from given import feed, floats, hidden, ints
from paddle.fluid import layers


def case_vector_with_column():
    column, vector = fluid.data("column", [None, 1]), fluid.data("vector", [None])
    total = vector
    total += column
    return column - vector, vector - column, total, column / (vector + 3)


def case_batch_axis_is_followed():
    x, grid = fluid.data("x", [None, 4]), fluid.data("grid", [None, 4, 4])
    ids = fluid.data("ids", [None, 1], "int64")
    batches = [
        layers.squeeze(layers.unsqueeze(x, [2]), [2]),
        layers.slice(x, [1], [0], [4]),
        layers.split(layers.concat([x, x], 1), 2)[0],
        layers.stack([x[:, 0]] * 4, axis=1),
        layers.flatten(grid[:, :1]),
        layers.expand(x[:, :1], [1, 4]),
        layers.gather(x, layers.reshape(ids, [-1]), overwrite=False),
        layers.matmul(x, layers.ones([4, 4], "float32")),
        layers.one_hot(ids, 4),
        layers.reshape(x, [0, 4]),
    ]
    return [grid * batch for batch in batches], grid + batches[0], grid - batches[4]


def case_fixed_sizes_line_up_last():
    x, bias = fluid.data("x", [None, 4]), fluid.data("bias", [4])
    return x + bias, x * hidden(bias), hidden(x) - bias, x * hidden(2.5)


def case_operands_out_of_sight():
    found = hidden({"score": floats(4, batched=True), "rating": floats(4, 1, batched=True)})
    return layers.square(found["score"] - found["rating"]), layers.exp(found["rating"] * found["score"])


def case_integers_out_of_sight():
    ids = ints(4, low=-9, high=9)
    by_name = fluid.default_main_program().global_block().var(ids.name)
    other = hidden(ids)
    return (
        by_name / 2,
        layers.cast(hidden(ids) / 2, "float32"),
        layers.abs(other),
        other % 4,
        1.0 - other,
        other * 1e9,
    )


def case_floats_beside_integers():
    ids = hidden(ints(6))
    return layers.abs(ids), ids < 1.5, ids > 1.5, ids**2.0, ids * float(len("ab")), 2.0 + ids


def case_float64_out_of_sight():
    x, y = fluid.data("x", [3]), fluid.data("y", [3], "float64")
    return x + layers.exp(hidden(y)), layers.exp(hidden(x)) * y


def case_float64_for_a_callback():
    def model(alpha):
        features = layers.fc(fluid.data("x", [2, 3]), 3)
        features *= alpha
        return features

    return hidden(model)(fluid.data("alpha", [1], "double"))


def case_index_by_tensor():
    x = floats(2, 4, 3, batched=True)
    last = layers.shape(x)[1] - 1
    return (
        layers.exp(x)[:, last],
        layers.exp(x)[:, hidden(last)],
        layers.exp(x)[1, 2, last - 1],
        layers.exp(x)[:, last - 4],
    )


def squash(x):
    return layers.tanh(x)


def case_a_shared_function_keeps_the_rank_of_each_argument():
    grid, row = fluid.data("grid", [None, 4, 4]), fluid.data("row", [None, 4])
    return grid + squash(grid), grid + squash(row), squash(row) - squash(hidden(grid))


class Branch:
    def __init__(self, x):
        self.output = layers.relu(x)


def case_a_field_has_another_rank_in_each_object():
    column = Branch(hidden(fluid.data("column", [None, 1])))
    vector = Branch(hidden(fluid.data("vector", [None])))
    return vector.output - column.output


def case_a_variable_has_another_rank_in_each_round():
    total = None
    for x in fluid.data("vector", [None]), fluid.data("column", [None, 1]):
        term = layers.relu(x)
        total = term if total is None else total - term
    return total


def halved_or_squashed(x, is_raw):
    if is_raw:
        return x / 2
    return layers.sigmoid(x)


def case_a_use_after_an_early_return_shows_nothing():
    return hidden(halved_or_squashed)(hidden(ints(4, low=-9, high=9)), True)


def case_a_dict_that_is_filled_out_of_sight():
    inputs = {}
    hidden(inputs)["ids"] = ints(4, low=-9, high=9)
    return layers.abs(inputs["ids"] / 2)


def case_sum_of_a_column_and_a_vector():
    return sum([fluid.data("column", [None, 1]), fluid.data("vector", [None])])


def case_a_numpy_float_beside_integers():
    return fluid.data("ids", [3], "int64") * np.sqrt(4.0)


def case_a_fixed_size_closes_the_batch_axis():
    gain, grid = layers.exp(fluid.data("gain", [3])), fluid.data("grid", [None, 3, 3])
    feed(grid, np.arange(27, dtype="float32").reshape(3, 3, 3))
    return gain * (gain + grid), gain * layers.elementwise_add(grid, gain, axis=0)


def halve_all(*tensors, **named):
    return tensors[0] / 2, named["other"] / 2


def one_by_one(x):
    yield x


def fill(found, x):
    found.append(x)


class Holder:
    pass


def case_tensors_that_went_through_python():
    ids, holder, waiting = fluid.data("ids", [4], "int64"), Holder(), queue.Queue()
    feed(ids, np.array([-7, -2, 3, 8]))
    grouped, listed, halve = collections.defaultdict(list), [], lambda x: x / 2
    holder.ids = ids
    waiting.put(ids)
    grouped["ids"].append(ids)
    fill(listed, ids)
    return (
        copy.copy([ids])[0] / 2,
        1.0 - collections.namedtuple("Pair", "first second")(ids, 1).first,
        next(one_by_one(ids)) / 2,
        halve_all(ids, other=ids),
        holder.ids / 2,
        waiting.get() / 2,
        grouped["ids"][0] / 2,
        listed[0] / 2,
        halve(ids),
        {name.lower(): x for name, x in [("A", ids)]}["a"] / 2,
        [x / 2 for x in {"ids": ids}.values()],
        functools.reduce(lambda a, b: a / b, [ids, 2]),
        copy.copy(fluid.data("column", [None, 1])) - copy.copy(fluid.data("vector", [None])),
    )


def case_operators_as_functions():
    column, vector = fluid.data("column", [None, 1]), fluid.data("vector", [None])
    ids = fluid.data("ids", [4], "int64")
    return (
        operator.sub(vector, column),
        vector.__mul__(column),
        functools.reduce(operator.add, [column, vector]),
        operator.truediv(ids, 2),
        operator.truediv(layers.shape(ids), 3),
    )


def case_variables_from_options_and_blocks():
    options, block = argparse.ArgumentParser().parse_args([]), fluid.default_main_program().global_block()
    name = "labels"
    options.labels, counts = fluid.data(name, [4], "int64"), fluid.data("counts", [4], "int64")
    listed = [v / 2 for v in fluid.default_main_program().list_vars() if v.name == name]
    return options.labels / 2, argparse.Namespace(counts=counts).counts / 2, block.vars[name] / 2, listed


def add_an_axis(shape):
    shape.append(1)


def case_shapes_that_change_after_they_are_written():
    popped, cut, longer = [None, 1], [None, 1], [-1]
    popped.pop()
    del cut[1]
    add_an_axis(longer)
    column, vector = fluid.data("column", [None, 1]), fluid.data("vector", [None])
    return (
        column - fluid.data("a", popped),
        column - fluid.data("b", cut),
        vector - layers.reshape(vector, longer),
    )


def ask_for_integers(settings):
    settings["dtype"] = "int64"


def case_containers_that_change_after_they_are_written():
    lent, updated = {"dtype": "float32"}, {"dtype": "float32"}
    ask_for_integers(lent)
    updated.update(dtype="int64")
    both = [fluid.data("floats", [4]), fluid.data("ids", [4], "int64")]
    both.reverse()
    return fluid.data("a", [4], lent["dtype"]) / 2, fluid.data("b", [4], updated["dtype"]) / 2, both[0] / 2


class Scaler:
    def third(self, x):
        return x / 3


def quarter(x):
    return x / 4


def case_integers_that_come_by_a_hidden_way_beside_floats():
    scores, ids = fluid.data("scores", [4]), fluid.data("ids", [4], "int64")
    feed(ids, np.array([-7, -2, 3, 8]))
    method = Scaler().third
    return Scaler().third(scores), method(ids), quarter(scores), list(map(quarter, [ids]))


def flattened(function):
    return lambda x: layers.reshape(function(x), [-1])


@flattened
def squashed(x):
    return layers.tanh(x)


def case_a_decorator_changes_the_rank():
    column = fluid.data("column", [None, 1])
    return column - squashed(column)


class Sizes:
    def __init__(self, x):
        self.shape = layers.shape(x)

    def scaled(self):
        return self.shape[1] * 2.0, self.shape[0]


def case_a_field_named_shape():
    return Sizes(floats(2, 3, batched=True)).scaled()


def case_integers_beside_a_number_out_of_sight():
    return fluid.data("ids", [3], "int64") * json.loads("2.0")


def case_a_feed_with_other_axes_than_declared():
    grid, row = layers.data("grid", [3]), layers.data("row", [3])
    first, second = layers.data("first", [1]), layers.data("second", [1])
    feed(grid, np.arange(27, dtype="float32").reshape(3, 3, 3))
    feed(row, np.arange(9, dtype="float32").reshape(3, 3))
    feed(second, np.arange(4, dtype="float32"))
    return layers.tanh(grid) * row, first - second
