"""Train the Transformer to reverse sequences. Every other batch is padded, and so needs a mask."""
import argparse

import numpy as np
import paddle.fluid as fluid
from model import PAD, Transformer


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vocabulary", type=int, default=12)
    parser.add_argument("--width", type=int, default=16)
    parser.add_argument("--heads", type=int, default=2)
    parser.add_argument("--depth", type=int, default=2)
    parser.add_argument("--dropout", type=float, default=0.1)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--use_gpu", action="store_true")
    parser.add_argument("--resume", help="a checkpoint to start from")
    parser.add_argument("--save", help="where to write a checkpoint")
    return parser.parse_args()


def make_batch(rng, vocabulary, padded, size=8, length=6):
    ids = rng.randint(1, vocabulary, (size, length)).astype("int64")
    labels = np.full_like(ids, PAD)
    for row, label in zip(ids, labels):
        used = rng.randint(2, length + 1) if padded else length
        row[used:] = PAD
        label[:used] = row[:used][::-1]
    return ids, labels[:, :, None]


def batch_loss(model, ids, labels):
    present = fluid.dygraph.to_variable((ids != PAD).astype("float32"))
    mask = present if (ids == PAD).any() else None
    logits = model(fluid.dygraph.to_variable(ids), mask)
    losses = fluid.layers.softmax_with_cross_entropy(logits, fluid.dygraph.to_variable(labels))
    return fluid.layers.reduce_sum(fluid.layers.squeeze(losses, [2]) * present) / fluid.layers.reduce_sum(present)


def train(args):
    with fluid.dygraph.guard(fluid.CUDAPlace(0) if args.use_gpu else fluid.CPUPlace()):
        model = Transformer(args.vocabulary, args.width, args.heads, args.depth, args.dropout)
        optimizer = fluid.optimizer.Adam(
            learning_rate=fluid.layers.noam_decay(args.width, warmup_steps=100),
            beta2=0.98,
            parameter_list=model.parameters(),
            grad_clip=fluid.clip.GradientClipByGlobalNorm(5.0))
        if args.resume:
            weights, moments = fluid.load_dygraph(args.resume)
            model.set_dict(weights)
            optimizer.set_dict(moments)

        rng = np.random.RandomState(0)
        for step in range(args.steps):
            loss = batch_loss(model, *make_batch(rng, args.vocabulary, padded=step % 2))
            loss.backward()
            optimizer.minimize(loss)
            model.clear_gradients()
            print("step %d: loss %.6f, rate %.6f" % (step, loss.numpy(), optimizer.current_step_lr()))

        model.eval()
        for padded in (False, True):
            loss = batch_loss(model, *make_batch(rng, args.vocabulary, padded))
            print("%s a mask: loss %.6f" % ("with" if padded else "without", loss.numpy()[0]))
        if args.save:
            fluid.save_dygraph(model.state_dict(), args.save)
            fluid.save_dygraph(optimizer.state_dict(), args.save)


if __name__ == "__main__":
    train(parse_args())
