"""Metrics that a program gathers by itself, in variables that last from run to run."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .ctc import edit_distance
from .sequences import chunk_eval
from .ssd import detection_map


class Totals:
    """Sums that grow with each run of the program, until `reset`."""

    def __init__(self, name: str) -> None:
        self.stem = paddle.utils.unique_name.generate(name)
        self.states: list[Tensor] = []
        self.metrics: list[Tensor] = []

    def name_for(self, suffix: str) -> str:
        return f"{paddle.utils.unique_name.generate(self.stem)}_{suffix}"

    def variable(self, suffix: str, dtype: Any) -> Tensor:
        return paddle.static.create_global_var([1], 0, dtype, persistable=True, name=self.name_for(suffix))

    def add_up(self, **amounts: Tensor) -> None:
        for suffix, amount in amounts.items():
            total = self.variable(suffix, amount.dtype)
            paddle.assign(total + amount, total)
            self.states.append(total)
            setattr(self, suffix, total)

    def reset(self, executor: Any, reset_program: Any = None) -> None:
        for state in self.states:
            zero = np.zeros(1, paddle.base.data_feeder.convert_dtype(state.dtype))
            paddle.static.global_scope().var(state.name).get_tensor().set(zero, executor.place)

    def sums(self) -> list[Any]:
        held = (paddle.static.global_scope().find_var(state.name).get_tensor() for state in self.states)
        return [np.array(tensor).astype("float32") for tensor in held]


class EditDistanceTotals(Totals):
    """`eval` gives the mean edit distance, and the share of sequences with any error."""

    def __init__(self, input: Tensor, label: Tensor, ignored_tokens: Any = None, **kwargs: Any) -> None:
        super().__init__("edit_distance")
        distances, count = edit_distance(input, label, ignored_tokens=ignored_tokens)
        distance, wrong = distances.sum().reshape([1]), (distances != 0).astype("int64").sum().reshape([1])
        self.add_up(total_distance=distance, seq_num=count, instance_error=wrong)
        self.metrics = [distance, wrong]

    def eval(self, executor: Any, eval_program: Any = None) -> tuple[Any, Any]:
        distance, count, wrong = self.sums()
        return distance / count, wrong / count


class ChunkTotals(Totals):
    """`eval` gives precision, recall and F1."""

    def __init__(
        self,
        input: Tensor,
        label: Tensor,
        chunk_scheme: str,
        num_chunk_types: int,
        excluded_chunk_types: Any = None,
    ) -> None:
        super().__init__("chunk_eval")
        *self.metrics, found, wanted, right = chunk_eval(
            input, label, chunk_scheme, num_chunk_types, excluded_chunk_types
        )
        self.add_up(num_infer_chunks=found, num_label_chunks=wanted, num_correct_chunks=right)

    def eval(self, executor: Any, eval_program: Any = None) -> tuple[Any, ...]:
        found, wanted, right = self.sums()
        return tuple(right / np.maximum(count, 0.5) for count in (found, wanted, (found + wanted) / 2))


def detection_counts(names: list[str]) -> list[Any]:
    """Variables for the numbers of boxes, the true positives and the false ones, whose sizes vary."""
    new = paddle.static.default_main_program().global_block().create_var
    return [
        new(name=n, dtype=dtype, persistable=True) for n, dtype in zip(names, ["int32", "float32", "float32"])
    ]


class DetectionMAP(Totals):
    """Mean average precision, of the last batch and of all batches since `reset`."""

    def __init__(
        self,
        input: Tensor,
        gt_label: Tensor,
        gt_box: Tensor,
        gt_difficult: Tensor = None,
        class_num: Any = None,
        background_label: int = 0,
        overlap_threshold: float = 0.5,
        evaluate_difficult: bool = True,
        ap_version: str = "integral",
    ) -> None:
        super().__init__("map_eval")
        columns = [part.astype(gt_box.dtype) for part in (gt_label, gt_difficult) if part is not None]
        truth = paddle.concat([*columns, gt_box], axis=1)
        shared = (input, truth, class_num, background_label, overlap_threshold, evaluate_difficult)
        slots = "pos_count", "true_pos", "false_pos"
        counts = detection_counts([self.name_for(f"accum_{slot}") for slot in slots])
        self.has_state = self.variable("has_state", "int32")
        self.states = [self.has_state]
        self.cur_map = detection_map(*shared, ap_version=ap_version)
        self.accum_map = detection_map(*shared, self.has_state, counts, counts, ap_version)
        paddle.assign(paddle.ones([1], "int32"), self.has_state)

    def get_map_var(self) -> tuple[Tensor, Tensor]:
        return self.cur_map, self.accum_map
