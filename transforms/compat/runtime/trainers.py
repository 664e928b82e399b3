"""The training loop that calls back with events, which Paddle had until 1.6."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import paddle

from .running import Executor
from .storage import load_persistables, save_inference_model


class BeginEpochEvent:
    """What a Trainer's handler gets before each epoch."""

    def __init__(self, epoch_id: int) -> None:
        self.epoch = epoch_id


class EndEpochEvent:
    """What a Trainer's handler gets after each epoch."""

    def __init__(self, epoch_id: int) -> None:
        self.epoch = epoch_id


class BeginStepEvent:
    """What a Trainer's handler gets before each step. It can turn `fetch_metrics` off."""

    def __init__(self, epoch_id: int, step_id: int) -> None:
        self.epoch, self.step, self.fetch_metrics = epoch_id, step_id, True


class EndStepEvent:
    """What a Trainer's handler gets after each step, with the values of what `train_func` returned."""

    def __init__(self, epoch_id: int, step_id: int, metrics: Any) -> None:
        self.epoch, self.step, self.metrics = epoch_id, step_id, metrics


class ScopedProgram:
    """A program with a scope and an executor of its own."""

    def __init__(self, place: Any) -> None:
        self.place = place or (paddle.CUDAPlace(0) if paddle.is_compiled_with_cuda() else paddle.CPUPlace())
        self.scope, self.exe = paddle.static.Scope(), Executor(self.place)
        self.startup_program = paddle.static.Program()

    @contextlib.contextmanager
    def using(self, program: Any) -> Iterator[None]:
        with paddle.static.program_guard(program, self.startup_program), paddle.static.scope_guard(
            self.scope
        ):
            yield


class Trainer(ScopedProgram):
    """Minimizes the first of the results of `train_func`, and tells a handler of each epoch and step."""

    def __init__(
        self, train_func: Any, optimizer_func: Any, param_path: str | None = None, place: Any = None
    ) -> None:
        super().__init__(place)
        self.train_program, self.is_stopped = paddle.static.Program(), False
        with self.using(self.train_program):
            outputs = train_func()
            self.train_func_outputs = outputs if isinstance(outputs, list) else [outputs]
            self.test_program = self.train_program.clone(for_test=True)
            optimizer_func().minimize(self.train_func_outputs[0])
            self.exe.run(self.startup_program)
            if param_path and os.path.isdir(param_path):
                load_persistables(self.exe, param_path, self.startup_program)

    def train(
        self, num_epochs: int, event_handler: Callable[[Any], Any], reader: Any = None, feed_order: Any = None
    ) -> None:
        with self.using(self.train_program):
            for epoch in range(num_epochs):
                event_handler(BeginEpochEvent(epoch))
                for step, feed in enumerate(self._feeds(reader, feed_order)):
                    if self.is_stopped:
                        return
                    begin = BeginStepEvent(epoch, step)
                    event_handler(begin)
                    fetches = self.train_func_outputs if begin.fetch_metrics else []
                    event_handler(EndStepEvent(epoch, step, self.exe.run(self.train_program, feed, fetches)))
                event_handler(EndEpochEvent(epoch))

    def test(self, reader: Any, feed_order: Any) -> list[Any]:
        """The first element of each result, averaged over the batches."""
        with self.using(self.test_program):
            feeds = self._feeds(reader, feed_order)
            batches = [self.exe.run(self.test_program, feed, self.train_func_outputs) for feed in feeds]
        return [sum(value[0] for value in values) / len(values) for values in zip(*batches)]

    def stop(self) -> None:
        self.is_stopped = True

    def save_params(self, param_path: str) -> None:
        with self.using(self.train_program):
            paddle.distributed.io.save_persistables(self.exe, param_path)

    def save_inference_model(self, param_path: str, feeded_var_names: Any, target_var_indexes: Any) -> None:
        targets = [self.train_func_outputs[index] for index in target_var_indexes]
        with self.using(self.train_program):
            save_inference_model(param_path, feeded_var_names, targets, self.exe)

    def _feeds(self, reader: Any, order: Any) -> Iterator[Any]:
        names = sorted(order, key=order.get) if isinstance(order, dict) else order  # type: ignore[arg-type]
        return map(paddle.base.DataFeeder(names, self.place, self.train_program).feed, reader())


class ReshapingTrainer(Trainer):
    """As before Paddle 1.0, which gave each batch its declared shape, even if only the sizes differed."""

    def _feeds(self, reader: Any, order: Any) -> Iterator[Any]:
        for feed in super()._feeds(reader, order):
            for name, batch in feed.items():
                declared = self.train_program.global_block().var(name).shape
                if np.prod(batch.shape()[1:]) == np.prod(declared[1:]):
                    batch.set(np.array(batch).reshape(declared), self.place)
            yield feed


class Inferencer(ScopedProgram):
    """Runs the network that `infer_func` builds, with the weights that a Trainer saved."""

    def __init__(self, infer_func: Any, param_path: str, place: Any = None) -> None:
        super().__init__(place)
        program = paddle.static.Program()
        with self.using(program), paddle.utils.unique_name.guard():
            self.predict_var = infer_func()
            paddle.static.load_vars(self.exe, param_path, predicate=paddle.static.io.is_parameter)
        self.inference_program = program.clone(for_test=True)

    def infer(self, inputs: dict[str, Any], return_numpy: bool = True) -> Any:
        with self.using(self.inference_program):
            return self.exe.run(feed=inputs, fetch_list=[self.predict_var.name], return_numpy=return_numpy)
