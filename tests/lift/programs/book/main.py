"""The style of the Paddle book: a feeder, a nested test function, and a network of `fluid.nets`."""
import numpy
import paddle
import paddle.fluid as fluid

numpy.random.seed(1)


def weights(*shape):
    values = numpy.random.uniform(-0.4, 0.4, shape).astype("float32")
    return fluid.ParamAttr(initializer=fluid.initializer.NumpyArrayInitializer(values))


def convolutional_network(img, label):
    pooled = fluid.nets.simple_img_conv_pool(
        input=img, filter_size=3, num_filters=4, pool_size=2, pool_stride=2, act="relu", param_attr=weights(4, 1, 3, 3),
        bias_attr=False
    )
    pooled = fluid.layers.batch_norm(pooled)
    prediction = fluid.layers.fc(input=pooled, size=3, act="softmax", param_attr=weights(36, 3))
    avg_loss = fluid.layers.mean(fluid.layers.cross_entropy(input=prediction, label=label))
    return prediction, avg_loss, fluid.layers.accuracy(input=prediction, label=label)


def digits():
    for _ in range(12):
        yield numpy.random.rand(64), numpy.random.randint(3)


def train(use_cuda):
    startup_program = fluid.default_startup_program()
    main_program = fluid.default_main_program()
    startup_program.random_seed = 90
    main_program.random_seed = 90
    reader = paddle.batch(digits, batch_size=4)
    # The optimizer comes before the network here.
    optimizer = fluid.optimizer.Adagrad(learning_rate=fluid.layers.polynomial_decay(0.05, 4, end_learning_rate=0.01))

    img = fluid.layers.data(name="img", shape=[1, 8, 8], dtype="float32")
    label = fluid.layers.data(name="label", shape=[1], dtype="int64")
    prediction, avg_loss, acc = convolutional_network(img, label)

    test_program = main_program.clone(for_test=True)
    optimizer.minimize(avg_loss)

    def train_test(program, feeder, reader):
        losses = []
        for data in reader():
            acc_np, loss_np = exe.run(program=program, feed=feeder.feed(data), fetch_list=[acc, avg_loss])
            losses.append(float(loss_np))
        return numpy.array(losses).mean()

    place = fluid.CUDAPlace(0) if use_cuda else fluid.CPUPlace()
    exe = fluid.Executor(place)
    feeder = fluid.DataFeeder(feed_list=[img, label], place=place)
    exe.run(startup_program)

    for epoch in range(2):
        for step, data in enumerate(reader()):
            metrics = exe.run(main_program, feed=feeder.feed(data), fetch_list=[avg_loss, acc])
            print("OUT batch %d cost %f" % (step, metrics[0]))
        print("OUT test", train_test(program=test_program, feeder=feeder, reader=reader))


if __name__ == "__main__":
    train(use_cuda=False)
