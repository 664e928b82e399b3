import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers


def samples():
    for index in range(5):
        yield [index, 0.5], index


def case_feeder_for_devices():
    x, label = layers.data("x", [2]), layers.data("label", [1], dtype="int64")
    feeder, reader = fluid.DataFeeder([x, label], fluid.CPUPlace()), fluid.io.batch(samples, 2)
    fed = [list(feeder.decorate_reader(reader, multi_devices=many)()) for many in (False, True)]
    return fed, list(feeder.feed_parallel([list(samples())]))


class Squares(fluid.io.Dataset):
    def __getitem__(self, index):
        return np.array([index, index**2], "float32")

    def __len__(self):
        return 5


def case_loader_of_a_dataset():
    x, executor = fluid.data("x", [None, 2]), fluid.Executor(fluid.CPUPlace())
    y, sampler = x * 2, fluid.io.BatchSampler(Squares(), batch_size=2, drop_last=True)
    loaders = [
        fluid.io.DataLoader(Squares(), [x], fluid.CPUPlace(), batch_size=3),
        fluid.io.DataLoader(Squares(), feed_list=[x], places=fluid.cpu_places(1), batch_sampler=sampler),
    ]
    seen = [executor.run(feed=feeds, fetch_list=[y]) for loader in loaders for feeds in loader()]
    return seen, fluid.io.default_collate_fn([(np.ones(2), 1), (np.zeros(2), 2)])


def case_training_from_files():
    with open("rows", "w") as file:
        file.write("2 1 2 1 0.5\n1 3 1 -0.5\n3 0 1 1 1 0.25\n")
    ids, wanted = fluid.data("ids", [None, 1], "int64", lod_level=1), fluid.data("wanted", [None, 1])
    table = fluid.ParamAttr("table", fluid.initializer.Constant(0.5))
    found = layers.sequence_pool(layers.embedding(ids, [4, 1], param_attr=table), "sum")
    fluid.optimizer.SGD(0.1).minimize(layers.mean(layers.square(found - wanted)))
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    in_memory = fluid.dataset.InMemoryDataset()
    for dataset in (fluid.DatasetFactory().create_dataset(), in_memory):
        dataset.set_use_var([ids, wanted])
        dataset.set_batch_size(2)
        dataset.set_thread(1)
        dataset.set_filelist(["rows"])
        if dataset is in_memory:
            dataset.load_into_memory()
        executor.train_from_dataset(fluid.default_main_program(), dataset)
    return np.array(fluid.global_scope().find_var("table").get_tensor())


def case_data_feed_description():
    with open("feed.proto", "w") as file:
        file.write('name: "MultiSlotDataFeed"\nbatch_size: 2\n')
    description = fluid.DataFeedDesc("feed.proto")
    description.set_batch_size(8)
    return description.desc()
