"""Feeding a graph from Python generators."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .creation import unchecked
from .workers import cuda_places


def slot_names(count: int, is_taken: Any) -> list[str]:
    """As `read_file` named them, whatever the reader's name: a training and a test program can share them."""
    stem = paddle.utils.unique_name.generate("read_file")
    while is_taken(f"{stem}.tmp_0"):  # A name guard has started the numbers again.
        stem = paddle.utils.unique_name.generate("read_file")
    return [f"{stem}.tmp_{index}" for index in range(count)]


def reader_inputs(shapes: Any, dtypes: Any, lod_levels: Any = None, name: str | None = None) -> list[Tensor]:
    """One input variable for each slot of a reader."""
    names = slot_names(len(shapes), paddle.static.default_main_program().global_block().has_var)
    slots = zip(names, shapes, dtypes, lod_levels or [0] * len(shapes))
    return [unchecked(paddle.static.data(*slot)) for slot in slots]


def py_reader(
    capacity: int,
    shapes: Any,
    dtypes: Any,
    lod_levels: Any = None,
    name: str | None = None,
    use_double_buffer: bool = True,
) -> Any:
    """A loader that feeds the current program between its `start()` and its `reset()`."""
    inputs = reader_inputs(shapes, dtypes, lod_levels, name)
    return paddle.base.io.DataLoader.from_generator(inputs, capacity, use_double_buffer, iterable=False)


def read_file(reader: Any) -> Any:
    """The variables that a loader feeds: one bare, several as a list."""
    inputs = list(reader._feed_list)
    return inputs[0] if len(inputs) == 1 else inputs


class BatchDataset(paddle.io.IterableDataset):
    """The batches of a generator function. Read its loader with `batches`."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator
        self.error: BaseException | None = None

    def __iter__(self) -> Any:
        # An exception in the loader's thread would leave the training loop waiting for ever.
        self.error = None
        try:
            for batch in self.generator():
                yield self.columns(batch)
        except Exception as error:
            self.error = error

    def columns(self, batch: Any) -> list[Any]:
        return [np.array(column) for column in batch]


class SampleListDataset(BatchDataset):
    """The same for lists of samples. Each column takes the type and shape of its input variable."""

    def __init__(self, generator: Any, inputs: Any) -> None:
        super().__init__(generator)
        self.dtypes = [paddle.base.data_feeder.convert_dtype(variable.dtype) for variable in inputs]
        self.shapes = [variable.shape for variable in inputs]

    def columns(self, batch: Any) -> list[Any]:
        arrays = []
        for index, shape in enumerate(self.shapes):
            array = np.array([sample[index] for sample in batch], self.dtypes[index])
            arrays.append(array.reshape(shape) if array.ndim != len(shape) else array)
        return arrays


def batches(loader: Any) -> Any:
    """One pass over a loader. It raises what the generator behind it raised."""
    yield from loader
    if loader.dataset.error is not None:
        raise loader.dataset.error


def default_collate_fn(batch: Any) -> list[Any]:
    """One array for each field of the samples. It is a list even where a sample is a single array."""
    columns = [batch] if isinstance(batch[0], np.ndarray) else zip(*batch)
    return [np.stack(column) for column in columns]


class DataLoader(paddle.io.DataLoader):
    """A loader with the 1.x defaults: feeds by name, and a batch that is always a list."""

    def __init__(
        self,
        dataset: Any,
        feed_list: Any = None,
        places: Any = None,
        return_list: bool = False,
        batch_sampler: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Any = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        use_shared_memory: bool = True,
        timeout: int = 0,
        worker_init_fn: Any = None,
    ) -> None:
        super().__init__(
            dataset,
            feed_list,
            places,
            return_list,
            batch_sampler,
            batch_size,
            shuffle,
            drop_last,
            collate_fn or default_collate_fn,
            num_workers,
            use_buffer_reader,
            use_shared_memory=use_shared_memory,
            timeout=timeout,
            worker_init_fn=worker_init_fn,
        )


class DataFeeder(paddle.base.DataFeeder):
    """With the two methods that deal batches out to devices."""

    def feed_parallel(self, iterable: Any, num_places: int | None = None) -> Any:
        return map(self.feed, iterable)

    def decorate_reader(
        self, reader: Any, multi_devices: bool, num_places: int | None = None, drop_last: bool = True
    ) -> Any:
        def steps() -> Any:
            places = cuda_places if isinstance(self.place, paddle.CUDAPlace) else paddle.static.cpu_places
            count, feeds = int(num_places or len(places())), []
            for batch in reader():
                feeds.append(self.feed(batch))
                if len(feeds) == count:
                    yield feeds
                    feeds = []
            if feeds and not drop_last:
                raise ValueError(f"The last step has {len(feeds)} batches for {count} places.")

        return steps if multi_devices else lambda: map(self.feed, reader())
