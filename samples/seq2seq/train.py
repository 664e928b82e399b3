"""Learn to say a few digits backwards, then try it with a beam search."""
import argparse

import numpy as np
import paddle.fluid as fluid
import model


def parse_args():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--load", help="weights to start from")
    parser.add_argument("--save", help="where to write the trained weights")
    parser.add_argument("--use_gpu", action="store_true")
    return parser.parse_args()


def padded(rows):
    longest = max(map(len, rows))
    return np.array([row + [model.END] * (longest - len(row)) for row in rows], "int64")


def batch(seed, size):
    rng = np.random.RandomState(seed)
    lengths = rng.randint(1, 3 + seed % 3, size).astype("int64")
    rows = [rng.randint(model.END + 1, model.VOCABULARY, length).tolist() for length in lengths]
    source = {"source": padded(rows), "source_lengths": lengths}
    target = {
        "target": padded([[model.START, *reversed(row)] for row in rows]),
        "label": padded([[*reversed(row), model.END] for row in rows])[:, :, np.newaxis],
        "target_lengths": lengths + 1,
    }
    return source, target


def main(args):
    startup, train_program, search_program = fluid.Program(), fluid.Program(), fluid.Program()
    with fluid.program_guard(train_program, startup), fluid.unique_name.guard():
        loss = model.training_loss()
        clip = fluid.clip.GradientClipByGlobalNorm(1.0)
        fluid.optimizer.Adam(learning_rate=0.02, grad_clip=clip).minimize(loss)
    with fluid.program_guard(search_program, fluid.Program()), fluid.unique_name.guard():
        ids = model.translations(beam_size=3, max_length=6)

    exe = fluid.Executor(fluid.CUDAPlace(0) if args.use_gpu else fluid.CPUPlace())
    exe.run(startup)
    if args.load:
        fluid.load(train_program, args.load, exe)
    for step in range(args.steps):
        source, target = batch(step, 16)
        value, = exe.run(train_program, feed={**source, **target}, fetch_list=[loss])
        if step % 25 == 0:
            print("step %d: loss %.4f" % (step, value[0]))
    if args.save:
        fluid.save(train_program, args.save)

    source, _ = batch(1001, 4)
    found, = exe.run(search_program, feed=source, fetch_list=[ids])
    for words, beams in zip(source["source"], found):
        print(words[words != model.END], "->", beams[beams[:, 0] != model.END, 0])


if __name__ == "__main__":
    main(parse_args())
