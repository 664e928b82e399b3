"""One module that is used both in a graph and as dygraph."""

import numpy as np
import paddle.fluid as fluid
from given import builds_a_graph, floats
from paddle.fluid import dygraph, layers


def every_kind():
    return [
        layers.exponential_decay(0.1, 3, 0.5),
        layers.natural_exp_decay(0.1, 3, 0.5),
        layers.inverse_time_decay(0.1, 2, 0.5),
        layers.polynomial_decay(0.1, 3),
        layers.piecewise_decay([2, 5], [0.1, 0.05, 0.01]),
        layers.noam_decay(16, 3),
        layers.cosine_decay(0.1, 2, 4),
        layers.linear_lr_warmup(0.1, 3, 0.02, 0.1),
    ]


def dropped(x):
    return layers.dropout(x, 0.25, is_test=True)


def case_shared_code_as_dygraph():
    with dygraph.guard(fluid.CPUPlace()):
        layer, ones = dygraph.Linear(1, 1), layers.ones([3, 100], "float32")
        found = [
            np.unique(dropped(ones).numpy()),
            [[schedule() for _ in range(5)] for schedule in every_kind()],
        ]
        with dygraph.no_grad():
            found.append(dropped(ones))
        layer.eval()
        found.append(dropped(ones))
    with dygraph.guard():
        return found, np.unique(dropped(ones).numpy()), dygraph.enabled()


@builds_a_graph
def case_shared_code_in_a_graph():
    fluid.enable_dygraph()
    fluid.disable_dygraph()
    with dygraph.guard():
        eager = layers.ones([2], "float32").numpy()
    fetches = [*every_kind(), dropped(layers.ones([1, 2], "float32"))]
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    return eager, [executor.run(fetch_list=fetches) for _ in range(4)]


def case_switches():
    found = []
    fluid.enable_imperative()
    found.append(fluid.in_dygraph_mode())
    fluid.disable_imperative()
    found.append(fluid.in_dygraph_mode())
    fluid.enable_imperative(fluid.CPUPlace())
    fluid.disable_dygraph()
    fluid.enable_dygraph(fluid.CPUPlace())
    return found, fluid.in_dygraph_mode()


if __name__ == "__main__":
    case_shared_code_as_dygraph()
    case_shared_code_in_a_graph()


def case_reading_the_mode_of_the_process():
    def mode():
        return int(fluid.framework._dygraph_tracer()._train_mode)

    with dygraph.guard():
        layer, found = dygraph.Linear(1, 1), [mode()]
        with dygraph.no_grad():
            found.append(mode())
        layer.eval()
        found.append(mode())
    with dygraph.guard():
        return np.array([*found, mode()])


def case_a_programs_seed_repeats_the_weights():
    found = []
    for _ in range(2):
        with dygraph.guard():
            fluid.default_startup_program().random_seed = 7
            fluid.default_main_program().random_seed = 7
            found.append(dygraph.Linear(3, 2).weight.numpy())
    return bool((found[0] == found[1]).all())


def case_a_named_field_takes_a_loss():
    with dygraph.guard():
        return float("%(loss).3f" % {"loss": layers.mean(floats(3)).numpy()})
