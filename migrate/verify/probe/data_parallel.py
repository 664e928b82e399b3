"""A data-parallel step of 1.x, taken on one device: each share of the batch in turn, and one update.

Paddle's own threads would report their tensors in no order.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable

import numpy as np

from . import programs
from .runtime import CPUPlace, base, core, lod_tensor, overwrite
from .values import Array


def has_gradients(program: Any) -> bool:
    return any(map(programs.is_backward, programs.all_ops(program.desc)))


def on_compiling(original: Any, compiled: Any, *args: Any, **kwargs: Any) -> None:
    original(compiled, *args, **kwargs)
    program = compiled._program
    if isinstance(program, base.Program) and not has_gradients(program):
        compiled._before_training = program.clone()


def program_of(compiled: Any) -> Any:
    """What a run of it computes. An optimizer that is added after compiling is no part of that."""
    program = getattr(compiled, "_program", compiled)
    is_outdated = hasattr(compiled, "_before_training") and has_gradients(program)
    return compiled._before_training if is_outdated else program


def device_count(compiled: Any, gpu: bool) -> int:
    """A script is shown one GPU."""
    if not getattr(compiled, "_is_data_parallel", False):
        return 1
    if compiled._places is not None:
        return len(compiled._places) if isinstance(compiled._places, (list, tuple)) else 1
    return 1 if gpu else len(base.cpu_places())


def _share(value: Any, device: int, count: int) -> Any:
    array, levels = np.array(value), value.lod() if isinstance(value, core.LoDTensor) else []
    size = len(levels[0]) - 1 if levels else len(array)
    width = -(-size // count)
    start, stop, lod = min(device * width, size), min((device + 1) * width, size), []
    if start == stop:
        return None
    for level in levels:
        lod.append([offset - level[start] for offset in level[start : stop + 1]])
        start, stop = level[start], level[stop]
    return lod_tensor(array[start:stop], CPUPlace(), lod) if levels else array[start:stop]


def split_feed(feed: Any, count: int, program: Any) -> list[dict[str, Any]]:
    if not isinstance(feed, dict):
        return list(feed)
    whole = {variable.name for variable in program.list_vars() if variable.persistable}
    feeds = [
        {name: value if name in whole else _share(value, device, count) for name, value in feed.items()}
        for device in range(count)
    ]
    return [share for share in feeds if not any(value is None for value in share.values())]


def _joined(parts: list[Any]) -> Any:
    lod = [[0] for _ in parts[0].lod()]
    for part in parts:
        for level, offsets in zip(lod, part.lod()):
            level += [level[-1] + offset for offset in offsets[1:]]
    return lod_tensor(np.concatenate([np.array(part) for part in parts]), CPUPlace(), lod)


def _for_device(program: Any, device: int, count: int, scale: float) -> Any:
    """Each other device leaves its gradients as NAME@DEVICE. The first adds them to its own, and updates."""
    description = programs.copy_of(program)
    block = description.block(0)
    ops = programs.ops_of(block)
    backward = {index: op for index, op in enumerate(ops) if programs.is_backward(op)}
    gradients = {name for op in backward.values() for name in programs.attribute(op, "op_role_var", [])[1::2]}
    last_writers = {name: index for index, op in backward.items() for name in op.output_arg_names()}
    for op in backward.values():
        if programs.role(op) & programs.LOSS:
            op._set_attr("value", scale)
    for name in sorted(gradients, key=lambda name: -last_writers[name]):
        shares = [f"{name}@{other}" for other in ([device] if device else range(1, count))]
        for share in shares:
            programs.declare_like(block, share, name)
            block.var(share.encode()).set_type(programs.variable(block, name).type())
            block.var(share.encode()).set_persistable(True)
        writer, cursor = ops[last_writers[name]], programs.Cursor(block, last_writers[name] + 1)
        added = (
            cursor.insert("assign", [name], shares)
            if device
            else cursor.insert("sum", [name, *shares], [name])
        )
        added._set_attr("op_role", programs.role(writer))
        added.check_attrs()
    if device:
        is_kept = [programs.is_backward(op) for op in programs.ops_of(block)]
        end = max((index for index, kept in enumerate(is_kept) if kept), default=len(is_kept))
        programs.keep_ops(block, lambda index, op: index <= end and not programs.is_optimizing(op))
    return programs.program_from(description, like=program)


class Devices:
    """Each device has its own copy of what a pass changes, such as running statistics."""

    def __init__(self, place: Any) -> None:
        self._place = place
        self._programs: dict[tuple[Any, int], list[Any]] = {}
        self._states: dict[tuple[Any, int], dict[str, Array]] = defaultdict(dict)

    def run(
        self, compiled: Any, feeds: list[Any], names: list[str], scope: Any, run: Callable[..., list[Any]]
    ) -> list[Any]:
        """`run(program, feed, names)` is one plain run."""
        count, strategy = len(feeds), getattr(compiled._build_strategy, "gradient_scale_strategy", None)
        if (compiled, count) not in self._programs:
            scale = 1.0 if str(strategy).endswith(".One") else 1 / count
            self._programs[compiled, count] = [
                _for_device(program_of(compiled), k, count, scale) for k in range(count)
            ]
        first, *others = self._programs[compiled, count]
        results = []
        for device, program in enumerate(others, 1):
            ops = list(programs.all_ops(program.desc))
            written = {name for op in ops for name in op.output_arg_names()}
            # Batch norm lists its statistics as results even in a test.
            changed = {
                n for op in ops if not programs.attribute(op, "is_test") for n in op.output_arg_names()
            }
            own = [
                name for name in names if name in feeds[device] or (name in written and "@GRAD" not in name)
            ]
            state = self._states[compiled._share_vars_from or compiled, device]
            changing = [
                v.name
                for v in program.list_vars()
                if v.persistable and (v.name in changed or v.name in state) and "@GRAD@" not in v.name
                if programs.is_dense(program.desc.block(0), v.name) and scope.find_var(v.name)
            ]
            tensors = {name: scope.find_var(name).get_tensor() for name in changing}
            # A result that was made persistable for fetching has no value before the first run.
            tensors = {name: tensor for name, tensor in tensors.items() if tensor._is_initialized()}
            self._swap(tensors, state)
            results.append(dict(zip(own, run(program, feeds[device], own))))
            self._swap(tensors, state)
        ours = dict(zip(names, run(first, feeds[0], names)))
        return [
            _joined([ours[name], *(result.get(name, ours[name]) for result in results)]) for name in names
        ]

    def _swap(self, tensors: dict[str, Any], state: dict[str, Array]) -> None:
        for name, tensor in tensors.items():
            held = np.array(tensor)
            overwrite(tensor, state.get(name, held), self._place)
            state[name] = held
