"""Where 1.8.5 is at fault, or the versions follow other conventions.

A run notes each that it meets. If the sides then differ, a second run puts them right.
"""

from __future__ import annotations

import time
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from .frames import current_stack
from .programs import Cursor, declare_like, variable
from .record import Stack
from .runtime import IS_OLD, base, core, intercept, overwrite
from .session import Session
from .values import Array

_REDUCTIONS = {f"reduce_{name}": getattr(np, name) for name in ("sum", "mean", "max", "min", "prod")}
_MOST_AXES = 4
RANKINGS = {"top_k", "top_k_v2", "topk", "argsort"}


def may_be_wrong(op: str, shape: Callable[[], Sequence[int]], axes: Callable[[], Sequence[int]]) -> bool:
    if not (IS_OLD and op in _REDUCTIONS):
        return op == "round"
    return len(shape()) > _MOST_AXES or 1 < len(shape()) == len(axes())


def right_result(
    session: Session, op: str, attributes: dict[str, Any], stack: Stack, given: Array, result: Array
) -> Array:
    if op == "round":
        fault, right = "halves", np.where(np.abs(given) % 1 == 0.5, given + np.sign(given) / 2, result)
    else:
        axes = None if attributes.get("reduce_all") else tuple(attributes["dim"])
        fault = "five axes" if given.ndim > _MOST_AXES else "all axes"
        right = np.reshape(_REDUCTIONS[op](given.astype("float64"), axes), result.shape)
    is_wrong = not np.allclose(result, right, rtol=1e-4, atol=1e-5 * np.abs(given).max(initial=0))
    return right.astype(result.dtype) if is_wrong and session.note_known_fault(fault, stack) else result


def first_among_equals(session: Session, axis: int | None, stack: Stack, given: Array, ids: Array) -> Array:
    """The places that one of `RANKINGS` gave, with the earliest in front wherever values are equal."""
    if not (given.ndim and ids.size and ids.ndim == given.ndim):
        return ids
    axis = -1 if axis is None else axis
    rows, places = np.moveaxis(given, axis, -1), np.moveaxis(ids, axis, -1)
    picked = np.take_along_axis(rows, places, -1)
    rising = np.sort(picked)
    at_edges = ((rows == edge).sum(-1).max() > 1 for edge in (rising[..., :1], rising[..., -1:]))
    if not ((rising[..., 1:] == rising[..., :-1]).any() or any(at_edges)):
        return ids
    for sign in (-1.0, 1.0):
        firsts, right = np.argsort(sign * rows, kind="stable")[..., : places.shape[-1]], places.copy()
        np.put_along_axis(right, np.argsort(sign * picked, kind="stable"), firsts, -1)
        if np.array_equal(np.take_along_axis(rows, right, -1), picked):
            is_other = not np.array_equal(right, places) and session.note_known_fault("ties", stack)
            return np.moveaxis(right, -1, axis) if is_other else ids
    return ids


def may_have_kink(session: Session, op: str) -> bool:
    return op == "leaky_relu" and (IS_OLD or "kink" in session.job.repairs)


def off_the_kink(session: Session, stack: Stack, given: Array) -> Array:
    """The input of `leaky_relu`, with each zero moved to where all kernels take the slope of 1.8.5."""
    if given.all() or not session.note_known_fault("kink", stack):
        return given
    return np.where(given, given, -1e-30).astype(given.dtype)


def counted_rows(session: Session, attributes: dict[str, Any], stack: Stack, labels: Array) -> Array | None:
    """The factor that keeps the gradient of `softmax_with_cross_entropy` from its ignored rows."""
    counted = labels != attributes.get("ignore_index", -100)
    is_met = not (attributes.get("soft_label") or counted.all()) and session.note_known_fault(
        "ignored labels", stack
    )
    return counted if is_met else None


def add_last_row(cursor: Cursor, adam: Any) -> None:
    """Give a sparse gradient zeros in the table's last row, which changes no right result.

    On a CPU, 1.8.5's Adam reads past the gradient's highest row, and may update a later one with garbage.
    """
    (table,), (gradient,) = adam.input("Param"), adam.input("Grad")
    ids, zeros, row, padded = (f"{gradient}@{part}" for part in ("LAST_ID", "NO_CHANGE", "ROW", "PADDED"))
    height, width = variable(cursor.block, table).shape()
    kinds = core.VarDesc.VarType
    for name in (ids, zeros, row, padded):
        declare_like(cursor.block, name, table)
    for name in (row, padded):
        variable(cursor.block, name).set_type(kinds.SELECTED_ROWS)
    dtype = variable(cursor.block, table).dtype()
    for name, size, kind, value in ((ids, 1, kinds.INT64, height - 1), (zeros, width, dtype, 0)):
        constant = cursor.insert("fill_constant", [], [name])
        for key, setting in {"shape": [1, size], "dtype": int(kind), "str_value": str(value)}.items():
            constant._set_attr(key, setting)
        constant.check_attrs()
    lookup = cursor.insert("lookup_table", [], [])
    lookup._set_attr("is_sparse", True)
    lookup.check_attrs()  # Only the forward operator has defaults for its attributes.
    lookup.set_type("lookup_table_grad")
    for slot, name in {"W": table, "Ids": ids, "Out@GRAD": zeros}.items():
        lookup.set_input(slot, [name])
    lookup.set_output("W@GRAD", [row])
    cursor.insert("sum", [gradient, row], [padded]).check_attrs()
    adam.set_input("Grad", [padded])


def watch_averages(session: Session) -> None:
    """`apply` writes the bias correction back into the averages."""

    @contextmanager
    def on_apply(original: Any, average: Any, *args: Any, **kwargs: Any) -> Iterator[None]:
        names = [
            v.name for v in average._ema_vars.values() if session.note_known_fault("average", current_stack())
        ]
        tensors = [base.global_scope().find_var(name).get_tensor() for name in names]
        before = [np.array(tensor) for tensor in tensors]
        with original(average, *args, **kwargs):
            for tensor, array in zip(tensors, before):
                overwrite(tensor, array, session.place)
            yield

    if IS_OLD:
        intercept(base.optimizer.ExponentialMovingAverage, "apply", on_apply)


def patch_py_readers() -> None:
    """After an early reset, as at a cut, a `py_reader`'s thread would close the queue of the next epoch."""

    def on_reset(reader: Any, original: Any) -> None:
        if reader.thread and reader.thread.is_alive():
            reader.exited = True
            reader.queue.close()
            reader.thread.join()
            time.sleep(0.05)  # A read that still waits in C++ would take a batch of the next epoch.
        original()

    def on_reader(original: Any, *args: Any, **kwargs: Any) -> Any:
        reader = original(*args, **kwargs)
        intercept(reader, "reset", partial(on_reset, reader))
        return reader

    if base.__name__ == "paddle.fluid":
        intercept(base.layers.io, "_py_reader", on_reader)
