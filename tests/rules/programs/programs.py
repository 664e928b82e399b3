import os

import numpy as np
import paddle.fluid as fluid
from given import floats, options
from paddle.fluid import core, layers
from paddle.fluid.layer_helper import LayerHelper


def case_programs_and_scopes():
    main, start, scope = fluid.Program(), fluid.Program(), fluid.Scope()
    with fluid.program_guard(main, start), fluid.unique_name.guard(), fluid.name_scope("block"):
        x = fluid.data("x", [None, 2])
        with fluid.device_guard("cpu"):
            y = layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.5))
    executor, before = fluid.Executor(fluid.cpu_places(1)[0]), fluid.global_scope()
    strategy, running = fluid.BuildStrategy(), fluid.ExecutionStrategy()
    running.use_cuda = False
    compiled = fluid.CompiledProgram(main).with_data_parallel(build_strategy=strategy, exec_strategy=running)
    with fluid.scope_guard(scope):
        executor.run(start)
        values = [
            executor.run(program, {"x": np.ones((2, 2), "float32")}, [y])
            for program in (compiled, fluid.CompiledProgram(main.clone()))
        ]
    weights = [v.name for v in main.list_vars() if isinstance(v, fluid.framework.Parameter)]
    return (
        values,
        sorted(weights),
        before.find_var("fc_0.w_0"),
        isinstance(y, fluid.Variable),
        fluid.in_dygraph_mode(),
    )


@options(gradients=False)
def case_gradients():
    x = floats(2, 3)
    return fluid.gradients([layers.tanh(x)], [x])


@options(gradients=False)
def case_calc_gradient():
    x, y, z = floats(2, 3), floats(2, 3), floats(2, 3)
    both = fluid.backward.calc_gradient(y * layers.tanh(z), [y, z])
    return fluid.backward.calc_gradient(layers.tanh(x), x) * 2.0, both


@options(gradients=False)
def case_append_backward():
    pairs = fluid.backward.append_backward(layers.mean(layers.fc(floats(2, 3), 2)))
    return {parameter.name: gradient for parameter, gradient in pairs}


@options(gradients=False)
def case_append_backward_of_a_loss_per_row():
    pairs = fluid.backward.append_backward(layers.reduce_sum(layers.fc(floats(4, 3), 2), dim=1))
    return {parameter.name: gradient for parameter, gradient in pairs}


def case_without_a_card():
    has_card = fluid.is_compiled_with_cuda() or core.is_compiled_with_cuda()
    if has_card:
        with fluid.profiler.cuda_profiler("timings", "csv"):
            return (
                fluid.CUDAPlace(0),
                fluid.CUDAPinnedPlace(),
                fluid.cuda_places(),
                core.get_cuda_device_count(),
            )
    return has_card, type(fluid.CPUPlace()).__name__, fluid.CUDAPlace.__name__, fluid.CUDAPinnedPlace.__name__


def case_types():
    kinds = core.VarDesc.VarType
    types = [
        kinds.BOOL,
        kinds.FP16,
        kinds.FP32,
        kinds.FP64,
        kinds.INT8,
        kinds.INT16,
        kinds.INT32,
        kinds.INT64,
        kinds.UINT8,
    ]
    x = floats(2)
    tests = x.dtype == kinds.FP32, x.type == kinds.LOD_TENSOR, isinstance(x.dtype, core.VarDesc.VarType)
    return [int(kind) for kind in types], tests, isinstance(x.desc, core.VarDesc)


def case_a_program_goes_on_after_a_name_guard():
    with fluid.unique_name.guard():
        hidden = layers.fc(floats(3, 4), 4)
        loss = layers.reduce_mean(layers.square(layers.fc(layers.l2_normalize(hidden, 1), 1)))
    fluid.optimizer.SGD(layers.exponential_decay(1.0, 100, 0.9, staircase=True)).minimize(loss)
    return loss


def case_unique_names():
    first = fluid.unique_name.generate("own")
    fluid.unique_name.switch()
    return first, fluid.unique_name.generate("own"), fluid.unique_name.generate("own")


def case_version_bounds():
    fluid.require_version("1.6.0")
    fluid.require_version(min_version="1.6.0", max_version="1.9.0")
    return "it goes on"


def case_own_operator():
    helper = LayerHelper("own")
    result = helper.create_variable_for_type_inference("float32")
    helper.append_op(type="tanh", inputs={"X": floats(3)}, outputs={"Out": result})
    return result


def case_persistables():
    loss = layers.mean(
        layers.fc(layers.ones([2, 3], "float32"), 2, param_attr=fluid.initializer.Constant(0.5))
    )
    fluid.optimizer.Momentum(0.1, 0.9).minimize(loss)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    executor.run()
    fluid.io.save_persistables(executor, "saved")
    executor.run(fluid.default_startup_program())
    fluid.io.load_persistables(executor, "saved", main_program=fluid.default_main_program())
    return [executor.run(fetch_list=[loss]) for _ in range(2)]


def case_parallel_executor():
    x = fluid.data("x", [None, 2])
    loss = layers.mean(layers.square(layers.fc(x, 3, param_attr=fluid.initializer.Constant(0.5))))
    test_program = fluid.default_main_program().clone(for_test=True)
    fluid.optimizer.SGD(0.1).minimize(loss)
    fluid.memory_optimize(fluid.default_main_program())
    fluid.release_memory(test_program, skip_opt_set=[loss.name])
    fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program())
    strategy = fluid.BuildStrategy()
    strategy.reduce_strategy = fluid.BuildStrategy.ReduceStrategy.AllReduce
    strategy.enable_inplace = strategy.fuse_all_optimizer_ops = strategy.fuse_elewise_add_act_ops = True
    train = fluid.ParallelExecutor(use_cuda=False, loss_name=loss.name, build_strategy=strategy)
    test = fluid.ParallelExecutor(False, main_program=test_program, share_vars_from=train)
    feed = {"x": np.ones((2, 2), "float32")}
    seen = [train.run([loss.name], feed), train.run(feed=[feed], fetch_list=[loss.name])]
    train.drop_local_exe_scopes()
    return seen, test.run([loss.name], feed=feed), train.device_count


def case_profiler():
    y, executor = layers.ones([2], "float32") * 2, fluid.Executor(fluid.CPUPlace())
    with fluid.profiler.profiler("CPU", "total", "first"):
        executor.run(fetch_list=[y])
        fluid.profiler.reset_profiler()
        seen = executor.run(fetch_list=[y])
    fluid.profiler.start_profiler("All")
    executor.run(fetch_list=[y])
    fluid.profiler.stop_profiler("max", "second")
    return seen, os.path.exists("first"), os.path.exists("second")


def case_the_rate_can_be_read_and_set():
    loss = layers.mean(layers.fc(layers.ones([2, 3], "float32"), 1, param_attr=fluid.initializer.Constant(1)))
    optimizer, executor = fluid.optimizer.SGD(0.1), fluid.Executor(fluid.CPUPlace())
    optimizer.minimize(loss)
    executor.run(fluid.default_startup_program())
    seen = [executor.run(fetch_list=[loss, "learning_rate_0"])]
    rate = optimizer._global_learning_rate()
    fluid.global_scope().find_var(rate.name).get_tensor().set(np.array([0.5], "float32"), fluid.CPUPlace())
    return seen, [executor.run(fetch_list=[loss, rate]) for _ in range(2)]


def case_no_places_without_a_card():
    try:
        return len(fluid.cuda_places())
    except AssertionError as error:
        return "CUDA" in str(error)


def case_a_program_is_entered_again_under_a_new_name_guard():
    main, x = fluid.default_main_program(), fluid.data("x", [None, 3])
    with fluid.program_guard(main), fluid.unique_name.guard():
        first = fluid.layers.mean(x)
    with fluid.program_guard(main), fluid.unique_name.guard():
        second = fluid.layers.reduce_max(x)
    return first, second


def case_lengths_that_say_that_nothing_was_found_are_fetched():
    def nothing(x):
        found = fluid.LoDTensor()
        found.set_lod([[0, 0]])
        found.set(np.ones((1, 1), "float32"), fluid.CPUPlace())
        return found

    found = (
        fluid.default_main_program().global_block().create_var(name="found", dtype="float32", shape=[-1, 1])
    )
    layers.py_func(nothing, layers.ones([1], "float32"), found)
    return fluid.Executor(fluid.CPUPlace()).run(fetch_list=[found], return_numpy=False)[0].lod()
