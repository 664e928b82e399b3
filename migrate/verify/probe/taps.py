"""A copy of a static program that reports each result as it is made, and draws shared random numbers."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import numpy as np

from . import adam, known_faults, programs, schedules
from .optimizers import Optimizers
from .programs import Cursor, attribute
from .randomness import DISTRIBUTIONS
from .record import Stack
from .runtime import IS_OLD, core, lod_tensor
from .session import Session
from .values import Array
from .weights import Weights

# Outputs that only serve the backward pass, or that repeat a parameter.
_SIDE_OUTPUTS = {
    *("XShape", "Mask", "MeanOut", "VarianceOut", "SavedMean", "SavedVariance", "ReserveSpace", "Mean"),
    *("Variance", "MidOut", "MaxIndex", "Norm", "Diff", "Residual", "BatchGate", "BatchHidden"),
    *("BatchCellPreAct", "BatchResetHiddenPrev"),
}
_CONTROL_FLOW = {"while", "conditional_block", "recurrent"}
# The probe feeds and fetches by name, whatever a reader or a saved model would have done.
_TRANSFERS = {"feed", "fetch", "read"}

_NO_EPSILON = 1e-20


def _turns_ahead(block: Any, ops: list[Any]) -> dict[int, int]:
    """1.x initializes the last parameter first. Each is to get the draw that it has in the order of 2.x."""
    by_size: dict[int, list[int]] = {}
    for index, op in enumerate(ops):
        if op.type() in DISTRIBUTIONS:
            shape = programs.variable(block, op.output("Out")[0]).shape()
            by_size.setdefault(int(np.prod(shape)), []).append(index)
    return {index: len(same) - 1 - 2 * turn for same in by_size.values() for turn, index in enumerate(same)}


class Taps:
    """`producers` maps a variable to the recorded tensor that last wrote it in the current run."""

    def __init__(self, session: Session, weights: Weights, optimizers: Optimizers) -> None:
        self._session, self._weights, self._optimizers = session, weights, optimizers
        self.producers: dict[str, int] = {}
        self.is_recording = True
        self.updated = False

    def _guarded(self, function: Callable[..., Any], *bound: Any) -> Callable[..., Any]:
        def call(*tensors: Any) -> Any:
            # A convolution of too small a picture gives one, and the script then fails at a later operator.
            for shape in (tensor.shape() for tensor in tensors if tensor is not None):
                if min(shape, default=0) < 0:
                    raise ValueError(f"a result has a negative extent: its shape is {shape}")
            with self._session.internal_work():
                return function(*bound, *tensors)

        return call

    def instrument(self, program: Any, setup: bool) -> Any:
        """In a `setup` program, such as the startup program, only the random draws are replaced."""
        description = programs.copy_of(program)
        for block in programs.blocks(description):
            programs.keep_ops(block, lambda _, op: setup or op.type() not in _TRANSFERS)
            ops = programs.ops_of(block)
            gradients = {} if setup or block.id else self._final_gradients(ops)
            trains = any(map(programs.updated_by, programs.all_ops(description)))
            ahead = _turns_ahead(block, ops) if setup and IS_OLD else {}
            for index, op in reversed(list(enumerate(ops))):
                after = Cursor(block, index + 1)
                self._share_randomness(after, op, setup, ahead.get(index, 0))
                if setup:
                    continue
                self._watch_result(after, op)
                if programs.is_forward(op) and op.type() not in _CONTROL_FLOW:
                    self._tap_results(after, op, program.block(block.id))
                if op.type() == "batch_norm" and self._session.job.cudnn_side:
                    settings = programs.attributes(op)
                    note = self._guarded(self._note_batch_norm, op.input("Variance")[0], settings)
                    after.call(note, op.input("X"))
                for parameter, gradient in gradients.get(index, ()):
                    self._tap_gradient(after, parameter, gradient, trains)
                if updated := programs.updated_by(op):
                    self._tap_update(Cursor(block, index), op, updated)
                else:
                    self._watch_gradient(Cursor(block, index), op)
        tapped = programs.program_from(description)
        if hasattr(program, "lr_scheduler"):
            tapped.lr_scheduler = program.lr_scheduler
        return tapped

    def _share_randomness(self, cursor: Cursor, op: Any, setup: bool, ahead: int) -> None:
        if op.type() in DISTRIBUTIONS:
            kind, first, second = DISTRIBUTIONS[op.type()]
            draw = self._guarded(self._draw, kind, op.attr(first), op.attr(second), setup, ahead)
            cursor.call(draw, op.output("Out"), op.output("Out"))
        elif op.type() == "sampling_id":
            pick = partial(self._session.draws.columns, low=op.attr("min"), high=op.attr("max"))
            self._replace(cursor, lambda chances, _: pick(chances), op.input("X") + op.output("Out"))
        elif op.type() == "dropout" and not attribute(op, "is_test"):
            mode = attribute(op, "dropout_implementation")
            drop = self._guarded(self._drop, op.attr("dropout_prob"), mode)
            cursor.call(drop, op.input("X"), op.output("Out") + op.output("Mask"))

    def _draw(
        self, kind: str, first: float, second: float, initial: bool, ahead: int, own: Any
    ) -> tuple[Any, ...]:
        drawn = self._session.draws.draw(kind, first, second, np.array(own), initial, ahead)
        return (lod_tensor(drawn, self._session.place, own.lod()),)

    def _drop(self, rate: float, mode: str, tensor: Any) -> tuple[Any, ...]:
        array, place = np.array(tensor), self._session.place
        kept, factor = self._session.draws.dropout(array, rate, mode)
        dropped = array * (kept * factor).astype(array.dtype)
        return lod_tensor(dropped, place, tensor.lod()), lod_tensor(kept.astype("uint8"), place)

    def _watch_result(self, after: Cursor, op: Any) -> None:
        session, kind = self._session, op.type()
        if known_faults.may_be_wrong(
            kind, lambda: programs.variable(after.block, op.input("X")[0]).shape(), lambda: op.attr("dim")
        ):
            right = partial(
                known_faults.right_result, session, kind, programs.attributes(op), programs.stack_of(op)
            )
            self._replace(after, right, op.input("X") + op.output("Out"))
        elif kind in known_faults.RANKINGS:
            firsts = partial(
                known_faults.first_among_equals, session, attribute(op, "axis"), programs.stack_of(op)
            )
            self._replace(after, firsts, op.input("X") + op.output("Indices"))

    def _watch_gradient(self, before: Cursor, op: Any) -> None:
        session = self._session
        if known_faults.may_have_kink(session, op.type()):
            self._replace(
                before, partial(known_faults.off_the_kink, session, programs.stack_of(op)), op.input("X")
            )
        elif IS_OLD and op.type() == "softmax_with_cross_entropy_grad":
            rows = partial(known_faults.counted_rows, session, programs.attributes(op), programs.stack_of(op))

            def masked(labels: Array, gradient: Array) -> Array:
                counted = rows(labels)
                return gradient if counted is None else gradient * counted.reshape(gradient.shape)

            self._replace(before, masked, op.input("Label") + op.input("Loss@GRAD"))

    def _replace(self, cursor: Cursor, function: Callable[..., Array], names: list[str]) -> None:
        """The last of the variables gets what `function` makes of their arrays."""

        def call(*tensors: Any) -> tuple[Any, ...]:
            return (lod_tensor(function(*map(np.array, tensors)), self._session.place, tensors[-1].lod()),)

        cursor.call(self._guarded(call), names, names[-1:])

    def _tap_results(self, cursor: Cursor, op: Any, declared: Any) -> None:
        # The loss comes last, as it is the result of an operator that also gives its softmax.
        slots = sorted(set(op.output_names()) - _SIDE_OUTPUTS, key=lambda slot: (slot == "Loss", slot))
        names = [name for slot in slots for name in op.output(slot)]
        dense = [name for name in names if programs.is_dense(cursor.block, name)]
        epsilon = attribute(op, "epsilon") if op.type().endswith("_norm") else None
        settings = {"epsilon": epsilon, "padding": attribute(op, "padding_idx")}
        is_loss = programs.role(op) == programs.LOSS
        reads = {
            name: getattr(declared._find_var_recursive(name), "stop_gradient", False)
            for name in op.input_arg_names()
        }
        note = partial(self._note_results, op.type(), programs.stack_of(op), reads, dense)
        if dense:
            cursor.call(self._guarded(note, settings, is_loss), dense)

    def _note_results(
        self,
        op: str,
        stack: Stack,
        reads: dict[str, bool],
        writes: list[str],
        settings: dict[str, Any],
        is_loss: bool,
        *tensors: Any,
    ) -> None:
        """`reads` tells for each input whether its gradient is stopped."""
        if not self.is_recording:
            return
        known = {self.producers[name]: stopped for name, stopped in reads.items() if name in self.producers}
        stops = {n: self._session.recording.tensors[n].stack for n, stopped in known.items() if stopped}
        parameters = tuple(number for number in map(self._weights.number, reads) if number is not None)
        details = {"inputs": tuple(known), "parameters": parameters, "stops": stops, **settings}
        for name, tensor in zip(writes, tensors):
            if tensor is None:
                continue
            array = np.array(tensor)
            self.producers[name] = self._session.add("value", op, array, stack, tensor.lod(), **details)
            if is_loss and array.size == 1 and not self._session.evaluating:
                self._session.add("loss", op, array, stack, inputs=(self.producers[name],))

    def _note_batch_norm(self, variance: str, settings: dict[str, Any], batch: Any) -> None:
        self._weights.note_batch_norm(variance, np.array(batch), settings)

    def _final_gradients(self, ops: list[Any]) -> dict[int, list[tuple[str, str]]]:
        """Where each parameter's gradient is complete, and neither clipped nor decayed yet."""
        owners = {f"{name}@GRAD": name for name in self._weights.live if isinstance(name, str)}
        last_writer = {}
        for index, op in enumerate(ops):
            if programs.is_backward(op):
                marked = attribute(op, "op_role_var") or []
                owners.update(zip(marked[1::2], marked[::2]))
                last_writer.update(dict.fromkeys(op.output_arg_names(), index))
            elif op.type() == "assign":  # An update on its own takes the gradients that other runs added up.
                last_writer.setdefault(op.output("Out")[0], index)
        places: dict[int, list[tuple[str, str]]] = {}
        for gradient in sorted(owners.keys() & last_writer.keys()):
            places.setdefault(last_writer[gradient], []).append((owners[gradient], gradient))
        return places

    def _tap_gradient(self, cursor: Cursor, parameter: str, gradient: str, trains: bool) -> None:
        """A program that makes no update may hold only a share of the gradient, which is left as it is."""
        if programs.is_dense(cursor.block, gradient):
            tap = self._sync_gradient if trains else self._note_gradient
            cursor.call(self._guarded(tap, parameter), [gradient], [gradient] if trains else [])
            return
        zeros, dense = f"{gradient}@ZEROS", f"{gradient}@DENSE"
        programs.declare_like(cursor.block, zeros, parameter)
        programs.declare_like(cursor.block, dense, parameter)
        cursor.insert("fill_zeros_like", [parameter], [zeros]).check_attrs()
        cursor.insert("sum", [zeros, gradient], [dense]).check_attrs()
        cursor.call(self._guarded(self._note_gradient, parameter), [dense])

    def _note_gradient(self, parameter: str, tensor: Any) -> None:
        if tensor is not None and self.is_recording:
            self._weights.note_gradient(parameter, np.array(tensor))

    def _sync_gradient(self, parameter: str, tensor: Any) -> tuple[Any, ...]:
        array = np.array(tensor)
        self._note_gradient(parameter, tensor)
        synced = self._weights.sync_gradient(parameter, array) if self.is_recording else None
        # `tensor` is a copy on the CPU, which a GPU kernel could not take.
        return (lod_tensor(array if synced is None else synced, self._session.place, tensor.lod()),)

    def _tap_update(self, cursor: Cursor, op: Any, parameter: str) -> None:
        tracked, rate = self._optimizers.owner_of(op)
        cursor.call(self._guarded(self._note_update, tracked, parameter), [rate or parameter])
        has_own_epsilon = "EpsilonTensor" in op.input_names() and op.input("EpsilonTensor")
        if op.type() not in ("adam", "adamw") or has_own_epsilon:
            return
        is_aligned = not IS_OLD and (not tracked or adam.is_paddles_own(tracked.optimizer))
        if not programs.is_dense(cursor.block, op.input("Grad")[0]):
            # 2.x scales it only for the rows in the batch, so no value makes the two sides agree but none.
            if is_aligned:
                self._session.note_known_fault("sparse adam", programs.stack_of(op))
            if "sparse adam" in self._session.job.repairs:
                op._set_attr("epsilon", _NO_EPSILON)
            if IS_OLD and not op.attr("lazy_mode") and isinstance(self._session.place, core.CPUPlace):
                known_faults.add_last_row(cursor, op)
        elif is_aligned:
            name = f"{parameter}@EPSILON"
            programs.declare_like(cursor.block, name, op.input("Beta2Pow")[0])
            epsilon = self._guarded(self._epsilon, op.attr("epsilon"))
            cursor.call(epsilon, op.input("Beta2Pow") + op.input("Grad"), [name])
            op.set_input("EpsilonTensor", [name])

    def _note_update(self, tracked: Any, parameter: str, rate: Any) -> None:
        self.updated = True
        if tracked:
            known = tracked.rate_variable and rate is not None
            position = schedules.position(tracked.optimizer._learning_rate)
            self._optimizers.note_update(
                tracked, [parameter], np.array(rate).item(0) if known else None, position
            )

    def _epsilon(self, epsilon: float, beta2_power: Any, gradient: Any) -> tuple[Any, ...]:
        power = np.array(beta2_power)
        aligned = adam.aligned_epsilon(self._session, epsilon, power.item(0), lambda: np.array(gradient))
        return (lod_tensor(np.full(1, aligned, power.dtype), self._session.place),)
