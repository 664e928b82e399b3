"""Train the U-Net to find a bright square in a noisy picture."""
import argparse

import numpy as np
import paddle.fluid as fluid
from model import unet

NUM_CLASSES = 2


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=4, help="channels of the first level; 64 is full size")
    parser.add_argument("--size", type=int, default=32, help="side of a picture, a multiple of 16")
    parser.add_argument("--batch_size", type=int, default=2)
    parser.add_argument("--batches", type=int, default=8, help="batches in an epoch")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--use_gpu", action="store_true")
    parser.add_argument("--save_dir", help="where to write the trained weights")
    return parser.parse_args()


def synthetic_batches(args):
    def generate():
        rng = np.random.RandomState(0)
        side = args.size // 2
        for _ in range(args.batches):
            masks = np.zeros((args.batch_size, 1, args.size, args.size), dtype=np.int)
            for mask in masks:
                top, left = rng.randint(0, side, 2)
                mask[:, top:top + side, left:left + side] = 1
            images = masks + rng.normal(0, 0.3, (args.batch_size, 3, args.size, args.size))
            yield images.astype("float32"), masks.astype("int64")

    return generate


def train(args):
    reader = fluid.layers.py_reader(
        capacity=4,
        shapes=[[-1, 3, args.size, args.size], [-1, 1, args.size, args.size]],
        dtypes=["float32", "int64"],
        name="train_reader")
    image, mask = fluid.layers.read_file(reader)
    logits = unet(image, args.width, NUM_CLASSES)
    logits = fluid.layers.reshape(fluid.layers.transpose(logits, [0, 2, 3, 1]), [-1, NUM_CLASSES])
    labels = fluid.layers.reshape(mask, [-1, 1])
    loss = fluid.layers.mean(fluid.layers.softmax_with_cross_entropy(logits, labels))
    optimizer = fluid.optimizer.Momentum(
        learning_rate=0.01, momentum=0.9, regularization=fluid.regularizer.L2Decay(1e-4))
    optimizer.minimize(loss)

    place = fluid.CUDAPlace(0) if args.use_gpu else fluid.CPUPlace()
    exe = fluid.Executor(place)
    exe.run(fluid.default_startup_program())

    reader.decorate_tensor_provider(synthetic_batches(args))
    for epoch in range(args.epochs):
        losses = []
        reader.start()
        try:
            while True:
                value, = exe.run(fetch_list=[loss])
                losses.append(value[0])
        except fluid.core.EOFException:
            reader.reset()
        print("epoch {}: loss {:.4f}".format(epoch, np.mean(losses)))

    if args.save_dir:
        fluid.io.save_persistables(exe, args.save_dir)


if __name__ == "__main__":
    train(parse_args())
