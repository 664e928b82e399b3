"""One function builds the training program and the test program, which share parameters by number."""
import numpy as np
import paddle.fluid as fluid

rng = np.random.RandomState(0)


def start(*shape):
    return fluid.ParamAttr(initializer=fluid.initializer.NumpyArrayInitializer(rng.randn(*shape).astype("float32")))


def build_program(is_train, main_program, startup_program):
    with fluid.program_guard(main_program, startup_program):
        with fluid.unique_name.guard():
            x = fluid.data("x", [None, 4], "float32")
            y = fluid.data("y", [None, 1], "int64")
            hidden = fluid.layers.fc(x, 6, param_attr=start(4, 6))
            hidden = fluid.layers.batch_norm(hidden, act="tanh", is_test=not is_train)
            if not is_train:
                hidden = fluid.layers.dropout(hidden, 0.25, is_test=True)
            prob = fluid.layers.fc(hidden, 3, act="softmax", param_attr=start(6, 3))
            loss = fluid.layers.mean(fluid.layers.cross_entropy(prob, y))
            accuracy = fluid.layers.accuracy(prob, y)
            if is_train:
                rate = fluid.layers.exponential_decay(0.3, 2, 0.5, staircase=True)
                fluid.optimizer.Momentum(rate, 0.8).minimize(loss)
                return [x, y], loss, accuracy, rate
    return [x, y], loss, accuracy


def samples(count):
    return [(rng.randn(4), rng.randint(3)) for _ in range(count)]


def run_epoch(exe, program, feeder, fetches, tag):
    for _ in range(3):
        results = exe.run(program, feed=feeder.feed(samples(5)), fetch_list=fetches)
        print("OUT", tag, [float(result) for result in results])


def main():
    startup, train_program, test_program = fluid.Program(), fluid.Program(), fluid.Program()
    inputs, train_loss, train_accuracy, rate = build_program(True, train_program, startup)
    test_inputs, test_loss, test_accuracy = build_program(False, test_program, startup)
    use_gpu = False
    if use_gpu:
        place = fluid.CUDAPlace(0)
    else:
        place = fluid.CPUPlace()
    exe = fluid.Executor(place)
    exe.run(startup)
    feeder = fluid.DataFeeder(feed_list=inputs, place=place)
    for _ in range(2):
        run_epoch(exe, train_program, feeder, [train_loss.name, train_accuracy.name, rate.name], "train")
        run_epoch(exe, test_program, feeder, [test_loss, test_accuracy], "test")


main()
