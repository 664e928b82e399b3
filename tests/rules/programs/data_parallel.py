"""Programs on three CPU places. Each case returns what its steps fetched, and the state that they left."""

import os

import numpy as np
import paddle.fluid as fluid
from given import generator
from paddle.fluid import layers

os.environ["CPU_NUM"] = "3"


def started():
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    for weight in fluid.default_main_program().all_parameters():
        value = generator(weight.name).uniform(0.1, 1, weight.shape).astype("float32")
        fluid.global_scope().find_var(weight.name).get_tensor().set(value, fluid.CPUPlace())
    return executor


def weights():
    names = [weight.name for weight in fluid.default_main_program().all_parameters()]
    return {name: np.array(fluid.global_scope().find_var(name).get_tensor()) for name in names}


def parallel(loss, **options):
    return fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel(loss.name, **options)


def rows(count, key=0):
    return generator(key).uniform(-1, 1, (count, 3)).astype("float32")


def network(x):
    result = layers.fc(layers.batch_norm(layers.fc(x, 4, bias_attr=False), act="tanh"), 1)
    return result, layers.reduce_sum(layers.square(result))


def case_a_batch_is_split_and_each_device_has_its_own_statistics():
    result, loss = network(fluid.data("x", [None, 3]))
    test = fluid.default_main_program().clone(for_test=True)
    rate = layers.exponential_decay(0.1, 1, 0.5)
    clip, decay = fluid.clip.GradientClipByGlobalNorm(1.0), fluid.regularizer.L2Decay(0.1)
    fluid.optimizer.Adam(rate, regularization=decay, grad_clip=clip).minimize(loss)
    executor, train = started(), parallel(loss)
    fetches = [loss, result.name, rate, "fc_1.w_0@GRAD"]
    seen = [executor.run(train, {"x": rows(count, count)}, fetches) for count in (9, 11, 8)]
    test = fluid.CompiledProgram(test).with_data_parallel(share_vars_from=train)
    seen += [executor.run(test, {"x": rows(count)}, [result, loss]) for count in (6, 4, 1)]
    return seen, executor.run(test, {"x": rows(5)}, [result], return_merged=False), weights()


def case_weight_decay_by_hand_and_a_rate_in_a_switch():
    _, loss = network(fluid.data("x", [None, 3]))
    rate, main = layers.piecewise_decay([1, 2], [0.1, 0.05, 0.01]), fluid.default_main_program()
    before = {weight.name: weight * 1.0 for weight in main.all_parameters()}
    for weight, gradient in fluid.optimizer.Momentum(rate, 0.9).minimize(loss)[1]:
        with main._optimized_guard([weight, gradient]):
            layers.assign(weight - before[weight.name] * rate * 0.5, weight)
    executor, train = started(), parallel(loss, places=fluid.cpu_places(2))
    feeds = [[{"x": rows(3, step)}, {"x": rows(5, -step)}] for step in range(3)]
    return [executor.run(train, feed, [loss, rate]) for feed in feeds], weights()


def case_a_second_optimizer_sees_the_first_ones_update():
    result, loss = network(fluid.data("x", [None, 3]))
    rate = layers.exponential_decay(0.1, 1, 0.5)
    fluid.optimizer.SGD(rate).minimize(loss)
    other = layers.mean(layers.square(layers.fc(result, 2) - 1.0))
    fluid.optimizer.Momentum(rate, 0.9).minimize(other)
    strategy = fluid.BuildStrategy()
    strategy.fuse_all_reduce_ops = False
    executor, train = started(), parallel(loss, build_strategy=strategy)
    return [executor.run(train, {"x": rows(9, step)}, [loss, other, result]) for step in range(3)], weights()


def case_sequences_and_sparse_gradients():
    words = fluid.data("words", [None, 1], "int64", lod_level=1)
    vectors = layers.embedding(words, [9, 3], is_sparse=True)
    loss = layers.mean(layers.square(layers.fc(layers.sequence_pool(vectors, "sum"), 1)))
    fluid.optimizer.Adagrad(0.1).minimize(loss)
    strategy = fluid.BuildStrategy()
    strategy.gradient_scale_strategy = fluid.BuildStrategy.GradientScaleStrategy.One
    executor, train, seen = started(), parallel(loss, build_strategy=strategy), []
    for step in range(3):
        ids = fluid.create_lod_tensor(
            generator(step).randint(0, 9, (9, 1)), [[2, 1, 3, 1, 2]], fluid.CPUPlace()
        )
        seen.append(executor.run(train, {"words": ids}, [loss, vectors], return_numpy=False))
    return seen, weights()


def batches():
    for number in range(7):
        yield [rows(4, number)]


def case_an_iterable_loader_and_a_feeder():
    x = fluid.data("x", [None, 3])
    loader = fluid.io.DataLoader.from_generator([x], 4)
    _, loss = network(x)
    fluid.optimizer.SGD(0.01).minimize(loss)
    loader.set_batch_generator(batches, fluid.cpu_places())
    executor, train = started(), parallel(loss)
    seen = [executor.run(train, feed, [loss]) for feed in loader()]
    samples = fluid.io.batch(lambda: ([row] for row in rows(20)), 3)
    feeds = fluid.DataFeeder([x], fluid.CPUPlace()).decorate_reader(samples, multi_devices=True)
    return seen, [executor.run(train, feed, [loss]) for feed in feeds()], weights()


def epoch(loader, step):
    seen = []
    loader.start()
    try:
        while True:
            seen.append(step())
    except fluid.core.EOFException:
        loader.reset()
    return seen


def case_a_started_loader_drops_the_last_step():
    x = fluid.data("x", [None, 3])
    loader = fluid.io.DataLoader.from_generator([x], 4, iterable=False)
    loss = layers.mean(layers.square(layers.fc(x, 1)))
    fluid.optimizer.SGD(0.1).minimize(loss)
    loader.set_batch_generator(batches)
    started()
    train = fluid.ParallelExecutor(False, loss.name)
    return [epoch(loader, lambda: train.run([loss.name])) for _ in range(2)], train.device_count, weights()


def case_inference_keeps_the_last_batches_if_asked():
    x = fluid.data("x", [None, 3])
    loader = fluid.io.DataLoader.from_generator([x], 4, iterable=False, drop_last=False)
    result = layers.fc(x, 1)
    loader.set_batch_generator(batches)
    executor, test = started(), fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel()
    return epoch(loader, lambda: executor.run(test, fetch_list=[result]))


def case_a_loop_in_the_graph():
    x, rnn = fluid.data("x", [None, 3], lod_level=1), layers.DynamicRNN()
    with rnn.block():
        row, state = rnn.step_input(x), rnn.memory(shape=[2])
        following = layers.fc([row, state], 2, act="tanh")
        rnn.update_memory(state, following)
        rnn.output(following)
    loss = layers.mean(rnn())
    fluid.optimizer.SGD(0.5).minimize(loss)
    executor, train = started(), parallel(loss)
    feeds = [fluid.create_lod_tensor(rows(9, step), [[2, 3, 1, 1, 2]], fluid.CPUPlace()) for step in range(3)]
    return [executor.run(train, {"x": feed}, [loss]) for feed in feeds], weights()


def case_a_feed_that_is_no_dict_or_list_is_ignored():
    total, main = layers.fill_constant([1], "float32", 2), fluid.default_main_program()
    programs = [fluid.CompiledProgram(main).with_data_parallel(places=fluid.cpu_places(n)) for n in (1, 2)]
    return [started().run(program, main, [total]) for program in programs]


def case_a_result_that_is_empty_on_some_devices():
    found, main = layers.where(fluid.data("x", [None]) > 5), fluid.default_main_program()
    programs = [fluid.CompiledProgram(main).with_data_parallel(places=fluid.cpu_places(n)) for n in (1, 2)]
    feeds = [{"x": np.array(values, "float32")} for values in ([1, 9], [1, 1])]
    return [started().run(program, feed, [found])[0].ndim for program in programs for feed in feeds]


def case_the_gradient_of_the_loss_is_fed():
    _, loss = network(fluid.data("x", [None, 3]))
    fluid.optimizer.SGD(0.1).minimize(loss)
    strategy = fluid.BuildStrategy()
    strategy.gradient_scale_strategy = fluid.BuildStrategy.GradientScaleStrategy.Customized
    executor, train = started(), parallel(loss, build_strategy=strategy)
    feed = {"x": rows(9), loss.name + "@GRAD": np.array([0.1, 0.2, 0.7], "float32")}
    return [executor.run(train, feed, [loss]) for _ in range(2)], weights()


def case_what_is_added_after_compiling_is_not_run():
    loss = layers.mean(layers.fc(fluid.data("x", [None, 3]), 1))
    test = fluid.CompiledProgram(fluid.default_main_program()).with_data_parallel()
    fluid.optimizer.SGD(0.1).minimize(loss)
    executor = started()
    return [executor.run(test, {"x": rows(6)}, [loss]) for _ in range(2)]


def case_a_fed_rate_goes_whole_to_every_device():
    x = fluid.data("x", [None, 3])
    x.persistable = True
    _, loss = network(x)
    rate = layers.create_global_var([1], 0.0, "float32", persistable=True, name="rate")
    fluid.optimizer.SGD(rate).minimize(loss)
    executor, train = started(), parallel(loss)
    feed = {"x": rows(9), "rate": np.array([0.1], "float32")}
    return [executor.run(train, feed, [loss]) for _ in range(2)], weights()


class Rows(fluid.io.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return [rows(1, index)[0]]


def case_a_loader_over_a_dataset():
    x = fluid.data("x", [None, 3])
    _, loss = network(x)
    fluid.optimizer.SGD(0.1).minimize(loss)
    loader = fluid.io.DataLoader(Rows(), [x], fluid.cpu_places(), batch_size=2, drop_last=True)
    executor, train = started(), parallel(loss)
    return [executor.run(train, feed, [loss]) for feed in loader()], weights()
