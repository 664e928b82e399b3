"""Trains on both kinds of Dataset, whose batches run across files, and exports a projected LSTM."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from weights import sequences, show, started

FILES = {
    "part0": "#2 3 0 2 0.5 1.5 1 1\n#1 0 2 0 -1 1 0\n#3 1 2 4 2 1 1 1 1\n",
    "part1": "#2 4 4 2 0.1 0.2 1 0\n#1 2 2 -1 0.3 1 1\n" * 10000,  # More than a pipe holds
}
for name, text in FILES.items():
    with open(name, "w") as file:
        file.write(text)

ids = fluid.data("ids", [None, 1], "int64", lod_level=1)
dense, label = fluid.data("dense", [None, 2]), fluid.data("label", [None, 1], "int64")
states, _ = layers.dynamic_lstmp(layers.embedding(ids, [5, 12]), 12, 2, is_reverse=True, cell_clip=0.5)
scores = layers.fc([layers.sequence_pool(states, "sum"), dense], 2)
loss = layers.mean(layers.softmax_with_cross_entropy(scores, label))
main = fluid.default_main_program()
test = main.clone(for_test=True)
fluid.optimizer.SGD(0.5).minimize(loss)
exe = started(fluid.Executor(fluid.CPUPlace()))
feed = {"ids": sequences(np.array([[1], [0], [3]]), [2, 1]), "dense": np.ones([2, 2], "float32")}
for kind in ("QueueDataset", "InMemoryDataset"):
    dataset = fluid.DatasetFactory().create_dataset(kind)
    dataset.set_use_var([ids, dense, label])
    dataset.set_pipe_command("head -n 3 | cut -c2-")
    dataset.set_batch_size(2)
    dataset.set_thread(1)
    dataset.set_filelist(sorted(FILES))
    if kind == "InMemoryDataset":
        dataset.load_into_memory()
        show("size", dataset.get_memory_data_size())
    exe.train_from_dataset(main, dataset, fetch_list=[loss], fetch_info=["loss"], print_period=2)
    exe.infer_from_dataset(main, dataset)
    show(kind, *exe.run(test, dict(feed, label=np.ones([2, 1], "int64")), [scores]))
fluid.io.save_inference_model("exported", ["ids", "dense"], [scores], exe)
program, _, outputs = fluid.io.load_inference_model("exported", exe)
show("exported", *exe.run(program, feed, outputs))
