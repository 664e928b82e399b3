"""Running a program, and timing it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

from .basics import Tensor, is_tensor, keep_one_dimension


class Executor(paddle.static.Executor):
    """An executor for programs with loops or sequences."""

    def run(
        self,
        program: Any = None,
        feed: Any = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Any = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> Any:
        plain = getattr(program, "_program", program) or paddle.static.default_main_program()
        if self._empty_arrays_first(plain):
            program = plain  # A CompiledProgram holds a copy from before that.
        names = feed_var_name, fetch_var_name
        results = super().run(program, feed, fetch_list, *names, scope, False, use_program_cache, use_prune)
        # 2.6 hands sequence lengths on through more operations, and then refuses to make the result an array.
        return [self._as_numpy(result) for result in results] if return_numpy else results

    def _as_numpy(self, result: Any) -> Any:
        if isinstance(result, (list, paddle.base.LoDTensorArray)):
            return [self._as_numpy(entry) for entry in result]
        return np.array(result) if result._is_initialized() else None

    def _empty_arrays_first(self, program: Any) -> bool:
        """2.6 keeps tensor arrays, so a loop and its gradient would meet the entries of an earlier run."""
        block, kind = program.global_block(), paddle.base.core.VarDesc.VarType.LOD_TENSOR_ARRAY
        if not block.has_var("no_entries"):
            arrays = [v for v in block.vars.values() if v.type == kind and not v.persistable]
            empty = block.create_var(name="no_entries", type=kind, dtype="float32")
            for array in arrays:
                block._prepend_op(type="assign", inputs={"X": empty}, outputs={"Out": array})
        return bool(block.ops) and "no_entries" in block.ops[0].input_arg_names


class ParallelExecutor:
    """An executor that is tied to one program. It runs on one device."""

    device_count = 1

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Any = None,
        share_vars_from: ParallelExecutor | None = None,
        exec_strategy: Any = None,
        build_strategy: Any = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Any = None,
    ) -> None:
        if num_trainers != 1:
            raise NotImplementedError("Several trainers need paddle.distributed.fleet.")
        self.executor = Executor(paddle.static.cuda_places()[0] if use_cuda else paddle.CPUPlace())
        program = main_program or paddle.static.default_main_program()
        self.program = paddle.static.CompiledProgram(program, build_strategy)
        self.scope: Any = share_vars_from.scope if share_vars_from else scope or paddle.static.global_scope()

    def run(self, fetch_list: Any, feed: Any = None, feed_dict: Any = None, return_numpy: bool = True) -> Any:
        return self.executor.run(self.program, feed, fetch_list, scope=self.scope, return_numpy=return_numpy)

    def drop_local_exe_scopes(self) -> None:
        """Nothing is left to do: 2.x frees temporary results as it goes."""


# The profiler between start_profiler and stop_profiler, if any.
RUNNING_PROFILERS: list[Any] = []


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Starts a paddle.profiler.Profiler on "CPU", "GPU" or "All", unless one is running."""
    if not RUNNING_PROFILERS:
        targets = [paddle.profiler.ProfilerTarget.CPU] if state == "CPU" else None
        RUNNING_PROFILERS.append(paddle.profiler.Profiler(targets=targets, on_trace_ready=lambda _: None))
        RUNNING_PROFILERS[0].start()


def reset_profiler() -> None:
    """Forgets what has been measured so far."""
    for running in RUNNING_PROFILERS:
        running.stop()
        running.start()


def stop_profiler(sorted_key: str | None = None, profile_path: str = "/tmp/profile") -> None:
    """Prints the summary, and writes a trace for chrome://tracing."""
    if RUNNING_PROFILERS:
        running = RUNNING_PROFILERS.pop()
        running.stop()
        order = {"max": "CPUMax", "min": "CPUMin", "ave": "CPUAvg"}.get(sorted_key or "", "CPUTotal")
        running.summary(sorted_by=paddle.profiler.SortedKeys[order])
        running.export(profile_path)


@contextlib.contextmanager
def profiler(
    state: str,
    sorted_key: str | None = None,
    profile_path: str = "/tmp/profile",
    tracer_option: str = "Default",
) -> Iterator[None]:
    """Profiles a block."""
    start_profiler(state, tracer_option)
    try:
        yield
    finally:
        stop_profiler(sorted_key, profile_path)


def rate_in_shape_one(rate: Tensor) -> Tensor:
    """An optimizer's learning rate in shape [1]. In a graph it stays the same variable, so it can be set."""
    if paddle.in_dynamic_mode():
        return keep_one_dimension(rate)
    if is_tensor(rate) and not rate.shape:
        with paddle.static.program_guard(rate.block.program):
            paddle.assign(rate.reshape([1]), rate)
    return rate


def with_rates_in_shape_one(minimized: Any) -> Any:
    """Takes what `minimize` returns. From the first run on, "learning_rate_0" has shape [1] again."""
    if not paddle.in_dynamic_mode():
        block = minimized[0][0].block.program.global_block()
        for name, variable in list(block.vars.items()):
            if re.fullmatch(r"learning_rate_\d+", name):
                rate_in_shape_one(variable)
    return minimized
