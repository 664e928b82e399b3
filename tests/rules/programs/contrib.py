import contextlib
import io
import os

import numpy as np
import paddle.fluid as fluid
from given import base, floats, generator, ints, options
from paddle.fluid import contrib, layers
from paddle.fluid.contrib import model_stat
from paddle.fluid.contrib.slim import quantization


def case_summary_lists_the_layers():
    layers.fc(layers.pool2d(layers.conv2d(floats(2, 3, 6, 6), 4, 3), 2), 5)
    with contextlib.redirect_stdout(io.StringIO()) as table:
        model_stat.summary(fluid.default_main_program())
    return [table.getvalue().count(f" {kind} ") for kind in ("conv2d", "pool2d", "mul", "batch_norm")]


def case_partial_and_fused():
    x, y = floats(3, 4), floats(3, 4)
    return (
        contrib.partial_concat([x, y], 1, 2),
        contrib.partial_sum([x, y], 1, 2),
        contrib.fused_elemwise_activation(x, y, "relu,elementwise_add"),
        contrib.fused_elemwise_activation(x, y, ["elementwise_add", "scale"], scale=2),
        contrib.fused_embedding_seq_pool(ints(5, 1, lengths=[2, 3]), [4, 3]),
    )


@options(gradients=False)
def case_shuffle_batch_keeps_the_rows():
    return layers.argsort(contrib.shuffle_batch(floats(6, 2), seed=3), axis=0)[0]


def table(rows):
    return fluid.ParamAttr(initializer=fluid.initializer.NumpyArrayInitializer(np.array(rows, "int32")))


def fetched(results, **feed):
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    return executor.run(feed=feed, fetch_list=list(results))


def case_tree_tables():
    nodes = [[0, 0, 0, 1, 2], [0, 1, 0, 3, 4], [0, 1, 0, 5, 6], *([n, 2, 1 + n // 2, 0, 0] for n in range(4))]
    x = fluid.data("x", [-1, 1], "int32")
    children = contrib.tdm_child(x, 7, 2, table(nodes))
    paths, levels = table([[1, 3], [1, 4], [2, 5], [2, 6]]), table([[1], [2], [3], [4], [5], [6]])
    sampled = contrib.tdm_sampler(x, [1, 0], [2, 4], 4, paths, levels, output_list=False)
    return fetched([*children, *sampled], x=np.array([[1], [2], [0]], "int32"))


@options(gradients=False, steps=2)
def case_click_metrics():
    return contrib.ctr_metric_bundle(floats(4, 1, low=0, high=1), layers.cast(ints(4, 1, high=2), "float32"))


def case_batches_are_dealt_out():
    shares = [list(contrib.distributed_batch_reader(lambda: range(8))())]
    for trainer in "012":
        os.environ.update(PADDLE_TRAINERS_NUM="3", PADDLE_TRAINER_ID=trainer)
        shares.append(list(contrib.distributed_batch_reader(lambda: range(8))()))
    return shares


def case_memory_usage():
    layers.cast(layers.fc(fluid.data("x", [-1, 30]), 40, act="relu"), "float64")
    return [contrib.memory_usage(fluid.default_main_program(), size) for size in (1, 64, 9000)]


def case_loss_scaling():
    """A CPU has no float16 kernels, so only the scaling takes part."""
    loss = layers.reduce_sum(layers.square(layers.fc(floats(4, 3), 2)))
    lists = contrib.mixed_precision.AutoMixedPrecisionLists(custom_black_list={"mul", "elementwise_add"})
    optimizer = contrib.mixed_precision.decorate(fluid.optimizer.SGD(0.01), lists, 8.0, incr_every_n_steps=2)
    optimizer.minimize(loss)
    return loss


def case_quantization_passes():
    x = fluid.data("x", [2, 2, 4, 4])
    start = fluid.initializer.NumpyArrayInitializer(
        generator(0).uniform(-1, 1, (3, 2, 3, 3)).astype("float32")
    )
    y = layers.conv2d(x, 3, 3, param_attr=fluid.ParamAttr("w", start), bias_attr=False)
    y = layers.relu(layers.pool2d(y, 2, "max"))
    scope, place = fluid.global_scope(), fluid.CPUPlace()
    executor, feed = fluid.Executor(place), {"x": generator(1).uniform(-1, 1, x.shape).astype("float32")}
    executor.run(fluid.default_startup_program())
    graph = base.framework.IrGraph(base.core.Graph(fluid.default_main_program().desc), for_test=False)
    results = []
    for step in (
        quantization.QuantizationTransformPass(scope, place, 4, 4, "moving_average_abs_max"),
        quantization.AddQuantDequantPass(scope, place, quant_bits=4),
        quantization.OutScaleForTrainingPass(scope, place),
        quantization.OutScaleForInferencePass(scope),
        quantization.QuantizationFreezePass(scope, place, 4, 4),
    ):
        step.apply(graph)
        results.append(executor.run(graph.to_program(), feed, [y.name]))
    quantization.ConvertToInt8Pass(scope, place).apply(graph)
    return results, np.array(scope.find_var("w.int8").get_tensor())


def case_quantizable_operators():
    return [
        quantization.QuantizationTransformPass._supported_quantizable_op_type,
        quantization.AddQuantDequantPass._supported_quantizable_op_type,
        quantization.AddQuantDequantPass._activation_type,
    ]


def case_a_program_is_listed():
    layers.relu(fluid.data("rows", [2, 3]))
    listing = io.StringIO()
    fluid.transpiler.details.program_to_code(fluid.default_main_program(), listing)
    return [word in listing.getvalue() for word in ("rows", "relu(", "op_callstack")]
