"""The Datasets of 1.x: files, which a shell command turns into one line of numbers for each sample."""

from __future__ import annotations

import itertools
import random
import shlex
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

import numpy as np

from .lift_values import HostTensor


class FileSamples:
    """For each input in turn, a line has the count of its numbers and then those. One thread reads them."""

    is_shared_by_runs = True

    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self.filelist: list[str] = []
        self.command, self.batch_size = "cat", 1

    def set_use_var(self, var_list: Any) -> None:
        self.inputs += var_list

    def set_filelist(self, filelist: Any) -> None:
        self.filelist = list(filelist)

    def set_pipe_command(self, pipe_command: str) -> None:
        self.command = pipe_command

    def set_batch_size(self, batch_size: int) -> None:
        self.batch_size = batch_size

    def set_thread(self, thread_num: int) -> None:
        """The runner takes one batch after the other."""

    def samples(self) -> Iterator[list[Any]]:
        for path in self.filelist:
            command = f"{'zcat' if path.endswith('.gz') else 'cat'} {shlex.quote(path)} | ({self.command})"
            with subprocess.Popen(["bash", "-o", "pipefail", "-c", command], stdout=subprocess.PIPE) as pipe:
                yield from map(self._sample, pipe.stdout or ())
            if pipe.returncode not in (0, 128 + signal.SIGPIPE):  # `head` leaves the rest of a file unread.
                raise subprocess.CalledProcessError(pipe.returncode, command)

    def _sample(self, line: bytes) -> list[Any]:
        words, columns = iter(line.split()), []
        for handle in self.inputs:
            count = int(next(words, 0))
            numbers = list(itertools.islice(words, count))
            if not numbers or len(numbers) < count:
                raise ValueError(f"`{self.command}` gives no numbers for {handle.name}, or too few: {line!r}")
            if "int" in str(handle.dtype).lower():  # Hashed ids can take all 64 bits.
                columns.append(np.array([int(n) % 2**64 for n in numbers], "uint64").view("int64"))
            else:
                columns.append(np.array(list(map(float, numbers)), "float32"))
        return columns

    def feeds(self) -> Iterator[dict[str, HostTensor]]:
        samples = self.samples()
        while batch := list(itertools.islice(samples, self.batch_size)):
            yield {h.name: self._column(h, parts) for h, parts in zip(self.inputs, zip(*batch))}

    def _column(self, handle: Any, parts: Any) -> HostTensor:
        if handle.lod_level:
            return HostTensor(np.concatenate(parts)[:, None], [map(len, parts)])
        return HostTensor(np.concatenate(parts).reshape(handle.shape))


class LoadedSamples(FileSamples):
    """It reads its files once, and can shuffle them."""

    def __init__(self) -> None:
        super().__init__()
        self.loaded: list[list[Any]] = []

    def load_into_memory(self) -> None:
        self.loaded += super().samples()

    def _sample(self, line: bytes) -> list[Any]:
        """As in 1.x, a sequence loses its zeros, and one zero stands for an empty one."""
        columns = super()._sample(line)
        for index, (handle, column) in enumerate(zip(self.inputs, columns)):
            if handle.lod_level:
                others = column[np.abs(column) >= 1e-6]
                columns[index] = others if len(others) else np.zeros(1, column.dtype)
        return columns

    def samples(self) -> Iterator[list[Any]]:
        return iter(self.loaded)

    def local_shuffle(self) -> None:
        random.Random().shuffle(self.loaded)  # It leaves the script's own random numbers alone.

    def release_memory(self) -> None:
        self.loaded = []

    def get_memory_data_size(self) -> int:
        return len(self.loaded)


class SampleFiles:
    """Makes a dataset, by the name that its class had in 1.x."""

    def create_dataset(self, datafeed_class: str = "QueueDataset") -> FileSamples:
        return {"QueueDataset": FileSamples, "InMemoryDataset": LoadedSamples}[datafeed_class]()
