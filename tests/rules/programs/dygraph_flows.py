"""Integer tensors that reach a division or an index by way of Python's objects, containers and callbacks."""

import collections
import functools
import heapq

import numpy as np
import paddle.fluid as fluid


def ids():
    return fluid.dygraph.to_variable(np.array([-7, 3, 8])).astype("int64")


class Samples:
    def __getitem__(self, index):
        return ids(), index

    def __enter__(self):
        return ids()

    def __exit__(self, *error):
        pass


class Batches:
    def __iter__(self):
        yield ids(), 1


def case_items_of_an_object():
    with fluid.dygraph.guard(), Samples() as entered:
        sample, _ = Samples()[0]
        halves = [batch / 2 for _, (batch, _) in enumerate(Batches())]
        return sample / 2, entered / 2, halves


class Record(collections.namedtuple("Record", "counts")):
    def halved(self):
        return self.counts / 2


class Fields:
    def __init__(self, **fields):
        self.__dict__.update(fields)


class Table(dict):
    def __getattr__(self, name):
        return self[name]


def case_fields_that_no_code_assigns():
    with fluid.dygraph.guard():
        return Record(ids()).halved(), Fields(sizes=ids()).sizes / 2, Table(labels=ids()).labels / 2


class Meter:
    history = []  # noqa: RUF012

    def __init__(self):
        self.last, self.total, self.first_seen = None, 0, ids()

    def halves(self, which):
        return self.last / 2, self.total / 2, getattr(self, "first_" + which) / 2


def case_fields_that_are_set_from_outside():
    with fluid.dygraph.guard():
        meter = Meter()
        meter.last = ids()
        meter.total += ids()
        Meter.history.append(ids())
        return meter.halves("seen"), Meter.history[0] / 2


class Base:
    def __init__(self, kept):
        self.kept = kept


class Explicit(Base):
    def __init__(self, kept):
        Base.__init__(self, kept)


class Other:
    def __init__(self, held):
        self.held = held


class Forwarding(Other):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


def case_arguments_for_a_base_class():
    with fluid.dygraph.guard():
        return Explicit(ids()).kept / 2, Forwarding(held=ids()).held / 2


def case_containers_that_are_filled_under_another_name():
    with fluid.dygraph.guard():
        columns, listed, heap, named = [[], []], [], [], {}
        for column, value in zip(columns, [ids(), ids()]):
            column.append(value)
        alias = listed
        alias.append(ids())
        heapq.heappush(heap, ids())
        named.update(first=ids())
        return sum(columns[0]) / 2, [item / 2 for item in listed], heap[0] / 2, named["first"] / 2


def case_unpacking():
    with fluid.dygraph.guard():
        _, *rest = ids(), ids()
        _, labels = zip(*[(1, ids()), (2, ids())])
        replaced = [0, 0]
        replaced[:] = ids(), ids()
        return replaced[0] / 2, rest[0] / 2, rest[0][1], labels[0] / 2, {}.get("missing", ids()) / 2


def by_table(x):
    return x / 2


def divided(divisor, x):
    return x / divisor


def made(unused):
    return ids()


def case_functions_as_values():
    with fluid.dygraph.guard():
        table = {"half": by_table}
        return table["half"](ids()), functools.partial(divided, 2)(ids()), functools.partial(made, 0)() / 2


def case_what_a_hook_is_given():
    with fluid.dygraph.guard():
        layer, seen = fluid.dygraph.Pool2D(1), []
        layer.register_forward_post_hook(lambda _, inputs, output: seen.append(output))
        layer(fluid.dygraph.to_variable(np.ones((1, 1, 1, 2), "float32")))
        return seen[0][0, 0, 0, 1]


def first_of(loader):
    counts, weights = next(iter(loader()))
    return counts / 2, weights[1]


def case_a_loader_that_is_handed_on():
    with fluid.dygraph.guard():
        loader = fluid.io.DataLoader.from_generator(capacity=2, return_list=True)
        loader.set_batch_generator(lambda: [(np.array([3, 5]), np.ones(2, "float32"))], fluid.CPUPlace())
        return first_of(loader)


def case_elements_of_parameters_and_of_a_sequential():
    with fluid.dygraph.guard():
        norm = fluid.dygraph.BatchNorm(2)
        result = fluid.dygraph.Sequential(norm)(fluid.layers.ones([3, 2], "float32"))
        return norm.weight[0], [parameter[1] for parameter in norm.parameters()], result[0, 1]


def detached(parameter):
    return parameter.detach()


def case_copies_of_parameters_by_map_and_getattr():
    with fluid.dygraph.guard():
        norm = fluid.dygraph.LayerNorm(2)
        kept = list(map(detached, norm.parameters())), getattr(norm, "bi" + "as").detach()
        loss = fluid.layers.mean(norm(fluid.layers.eye(2)))
        loss.backward()
        fluid.optimizer.SGD(0.5, parameter_list=norm.parameters()).minimize(loss)
        return kept


class Settings:
    def __init__(self, **overrides):
        self.rate = 0.1
        self.__dict__.update(overrides)


def case_a_schedule_replaces_a_default_rate():
    with fluid.dygraph.guard():
        settings, norm = (
            Settings(rate=fluid.dygraph.ExponentialDecay(0.1, 1, 0.5)),
            fluid.dygraph.LayerNorm(2),
        )
        optimizer = fluid.optimizer.SGD(settings.rate, parameter_list=norm.parameters())
        for _ in range(2):
            loss = fluid.layers.mean(norm(fluid.layers.eye(2)))
            loss.backward()
            optimizer.minimize(loss)
        return norm.bias
