import random

import numpy as np
import paddle.fluid as fluid
from given import hidden
from paddle.fluid import layers


def batches():
    for start in range(3):
        yield np.arange(start, start + 4, dtype="float32").reshape(2, 2), np.array([[start], [1]])


def samples():
    for index in range(5):
        yield [index, 0.5], index


def drained(reader, fetches):
    """Drives a reader from another function, as projects do from another file."""
    executor, seen = fluid.Executor(fluid.CPUPlace()), []
    executor.run(fluid.default_startup_program())
    for _ in range(2):
        reader.start()
        try:
            while True:
                seen.append(executor.run(fetch_list=fetches))
        except fluid.core.EOFException:
            reader.reset()
    return seen


def case_py_reader_in_sight():
    reader = layers.py_reader(4, [[-1, 2], [-1, 1]], ["float32", "int64"])

    x, label = layers.read_file(reader)
    y, seen = x * 2, []
    reader.decorate_paddle_reader(fluid.io.batch(samples, 2))
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    for _ in range(2):
        reader.start()
        try:
            while True:
                seen.append(executor.run(fetch_list=[y, label]))
        except fluid.core.EOFException:
            reader.reset()
    return seen


def case_py_reader_driven_elsewhere():
    reader = layers.py_reader(capacity=4, shapes=[[-1, 2], [-1, 1]], dtypes=["float32", "int64"], name="own")
    x, label = layers.read_file(layers.double_buffer(reader))
    reader.decorate_tensor_provider(batches)
    return drained(reader, [x * 2, label])


def case_two_programs_give_their_slots_the_same_names():
    """Scripts fetch from one program by the names that they took from the other."""
    for name in "train", "test":
        program = fluid.default_main_program() if name == "train" else fluid.Program()
        with fluid.program_guard(program), fluid.unique_name.guard():
            made = layers.py_reader(4, [[-1, 2], [-1, 1]], ["float32", "int64"], name=name)
            names = [slot.name for slot in layers.read_file(made)]
        if name == "train":
            reader = made
    reader.decorate_tensor_provider(batches)
    return names, drained(reader, names)


def case_readers_on_both_sides_of_a_name_guard():
    outer = layers.py_reader(4, [[-1, 2]], ["float32"])
    with fluid.unique_name.guard():
        inner = layers.py_reader(4, [[-1, 3]], ["float32"], name="inner")
        return [(slot.name, slot.shape) for slot in map(layers.read_file, (outer, inner))]


def case_reader_by_data():
    x, label = layers.data("x", [2]), layers.data("label", [1], dtype="int64")
    reader = layers.create_py_reader_by_data(4, [x, label])
    reader.decorate_paddle_reader(fluid.io.batch(samples, 2))
    x, label = layers.read_file(reader)
    return drained(reader, [x * 2, label])


def case_loaders_driven_elsewhere():
    x, label = fluid.data("x", [None, 2]), fluid.data("label", [None, 1], "int64")
    reader = fluid.io.PyReader([x, label], 4, iterable=False)
    reader.decorate_sample_generator(samples, batch_size=2)
    return drained(reader, [x * 2, label])


def case_iterable_loader_in_sight():
    x, label = fluid.data("x", [None, 2]), fluid.data("label", [None, 1], "int64")
    loader = fluid.io.DataLoader.from_generator(feed_list=[x, label], capacity=4)
    loader.set_sample_generator(samples, 2, drop_last=False, places=fluid.CPUPlace())
    y, executor, seen = x * 2, fluid.Executor(fluid.CPUPlace()), []
    for feeds in loader():
        seen.append(executor.run(feed=feeds, fetch_list=[y, label]))
    return seen


def case_iterable_loader_handed_on():
    x, label = fluid.data("x", [None, 2]), fluid.data("label", [None, 1], "int64")
    loader = hidden(fluid.io.DataLoader.from_generator(feed_list=[x, label], capacity=4))
    loader.set_batch_generator(batches, fluid.cpu_places(1))
    y, executor = x * 2, fluid.Executor(fluid.CPUPlace())
    return [executor.run(feed=feeds, fetch_list=[y, label]) for feeds in loader()]


def first_of(batches):
    return batches.next()


def case_batches_taken_with_next():
    x, label = fluid.data("x", [None, 2]), fluid.data("label", [None, 1], "int64")
    loader = fluid.io.PyReader([x, label], 4)
    loader.decorate_batch_generator(batches, fluid.CPUPlace())
    y, executor = x * 2, fluid.Executor(fluid.CPUPlace())
    stepped = iter(loader())
    taken = [stepped.next(), first_of(stepped), loader.next()]
    assert next(stepped, None) is None
    stepped = loader.__iter__()
    taken += [stepped.next(), *(stepped.next() for _ in range(2))]
    assert next(stepped, None) is None
    return [executor.run(feed=feeds, fetch_list=[y, label]) for feeds in taken]


def failing():
    yield from batches()
    raise KeyError("a missing file")


def case_an_error_reaches_the_loop():
    x, label = fluid.data("x", [None, 2]), fluid.data("label", [None, 1], "int64")
    reader = fluid.io.PyReader([x, label], 4)
    reader.decorate_batch_generator(failing, fluid.CPUPlace())
    y, executor = x * 2, fluid.Executor(fluid.CPUPlace())
    try:
        for feeds in reader():
            executor.run(feed=feeds, fetch_list=[y])
    except Exception:
        return "raised"
    return "ended"


def case_feeder():
    x, label = layers.data("x", [2]), layers.data("label", [1], dtype="int64")
    feeder = fluid.DataFeeder([x, label], fluid.CPUPlace())
    return fluid.Executor(fluid.CPUPlace()).run(feed=feeder.feed(list(samples())), fetch_list=[x * 2, label])


def numbers():
    yield from range(5)


def case_reader_decorators():
    random.seed(1)
    readers = [
        fluid.io.buffered(numbers, 2),
        fluid.io.cache(numbers),
        fluid.io.chain(numbers, numbers),
        fluid.io.compose(numbers, numbers),
        fluid.io.firstn(numbers, 2),
        fluid.io.map_readers(abs, numbers),
        fluid.io.multiprocess_reader([numbers], False),
        fluid.io.shuffle(numbers, 4),
        fluid.io.xmap_readers(abs, numbers, 2, 4, order=True),
    ]
    return [list(reader()) for reader in readers]
