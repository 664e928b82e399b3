"""Learn which corner of a picture is bright. It goes on from the last checkpoint, if there is one."""
import argparse
import os

import numpy as np
import paddle
import paddle.fluid as fluid
import network


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--checkpoints", default="checkpoints", help="folder with one checkpoint an epoch")
    parser.add_argument("--export", help="where to write the model for inference")
    parser.add_argument("--use_gpu", action="store_true")
    return parser.parse_args()


def pictures(seed, count):
    def read():
        rng, half = np.random.RandomState(seed), network.SIDE // 2
        for _ in range(count):
            corner = rng.randint(network.NUM_CLASSES)
            top, left = corner // 2 * half, corner % 2 * half
            picture = rng.normal(size=(1, network.SIDE, network.SIDE))
            picture[:, top:top + half, left:left + half] += 1
            yield picture, corner

    return paddle.batch(read, batch_size=8)


def run_epoch(exe, program, reader, loss, accuracy):
    losses, meter = [], fluid.metrics.Accuracy()
    reader.start()
    try:
        while True:
            batch_loss, batch_accuracy = exe.run(program, fetch_list=[loss.name, accuracy.name])
            losses.append(batch_loss[0])
            meter.update(value=float(batch_accuracy[0]), weight=1)
    except fluid.core.EOFException:
        reader.reset()
    return np.mean(losses), meter.eval()


def main(args):
    startup, train_program, test_program = fluid.Program(), fluid.Program(), fluid.Program()
    with fluid.program_guard(train_program, startup), fluid.unique_name.guard():
        train_reader, _, _, loss, accuracy = network.build("train")
        rate = fluid.layers.piecewise_decay(boundaries=[6, 10], values=[0.05, 0.02, 0.005])
        decay = fluid.regularizer.L2Decay(1e-3)
        fluid.optimizer.Momentum(learning_rate=rate, momentum=0.9, regularization=decay).minimize(loss)
    with fluid.program_guard(test_program, startup), fluid.unique_name.guard():
        test_reader, inputs, probabilities, test_loss, test_accuracy = network.build("test")
    test_program = test_program.clone(for_test=True)

    exe = fluid.Executor(fluid.CUDAPlace(0) if args.use_gpu else fluid.CPUPlace())
    exe.run(startup)
    done = max(map(int, os.listdir(args.checkpoints)), default=0) if os.path.isdir(args.checkpoints) else 0
    if done:
        fluid.io.load_persistables(exe, os.path.join(args.checkpoints, str(done)), train_program)

    compiled = fluid.CompiledProgram(train_program).with_data_parallel(loss_name=loss.name)
    test_reader.decorate_paddle_reader(pictures(0, 32))
    for epoch in range(done + 1, args.epochs + 1):
        train_reader.decorate_paddle_reader(pictures(epoch, 32))
        trained = run_epoch(exe, compiled, train_reader, loss, accuracy)
        tested = run_epoch(exe, test_program, test_reader, test_loss, test_accuracy)
        print("epoch %d:" % epoch, "loss %.6f, accuracy %.3f;" % trained, "test %.6f, %.3f" % tested)
        fluid.io.save_persistables(exe, os.path.join(args.checkpoints, str(epoch)), train_program)
    if args.export:
        fluid.io.save_inference_model(args.export, inputs, [probabilities], exe, test_program)


if __name__ == "__main__":
    main(parse_args())
