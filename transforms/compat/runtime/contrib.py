"""What scripts used from `fluid.contrib` and from the collective `fleet`."""

from __future__ import annotations

import itertools
import math
import os
from typing import Any

import paddle
import paddle.nn.functional as F

from .basics import Tensor, run_operator


def distributed_batch_reader(batch_reader: Any) -> Any:
    """Deals the batches out to the trainers in turn. A last round that is not complete is dropped."""
    trainers = int(os.environ.get("PADDLE_TRAINERS_NUM", 1))
    own = int(os.environ.get("PADDLE_TRAINER_ID", 0))
    if own >= trainers:
        raise ValueError(f"PADDLE_TRAINER_ID is {own}, but there are only {trainers} trainers")

    def reader() -> Any:
        batches = iter(batch_reader())
        while len(dealt := list(itertools.islice(batches, trainers))) == trainers:
            yield dealt[own]

    return reader


def memory_usage(program: Any, batch_size: int) -> tuple[float, float, str]:
    """A lower and an upper estimate of what the results of the program's operators take, and their unit."""
    block, types = program.global_block(), paddle.base.core.VarDesc.VarType
    names = {name for op in block.ops for name in op.output_arg_names}
    total = sum(
        math.prod(size if size >= 0 else batch_size for size in variable.shape)
        * paddle.base.core.size_of_dtype(variable.dtype)
        for name, variable in block.vars.items()
        if name in names and variable.type == types.LOD_TENSOR
    )
    unit = "B"
    for larger in ("KB", "MB"):
        if total > 1024:
            total, unit = total / 1024, larger
    return total * 1.05, total * 1.1, unit


def program_to_code(prog: Any, fout: Any = None, skip_op_callstack: bool = True) -> None:
    """Prints the variables and operators of each block, in the layout of 2.x."""
    print(prog._to_readable_code(skip_op_callstack), file=fout)


def fused_elemwise_activation(
    x: Tensor,
    y: Tensor,
    functor_list: Any,
    axis: int = -1,
    scale: float = 0.0,
    save_intermediate_out: bool = True,
) -> Tensor:
    """A binary and a unary operation in one, such as ["relu", "elementwise_add"] for relu(x + y)."""
    return run_operator(
        "fused_elemwise_activation",
        {"X": x, "Y": y},
        {"Out": x.dtype, "IntermediateOut": x.dtype},
        functor_list=functor_list.split(",") if isinstance(functor_list, str) else functor_list,
        axis=axis,
        scale=float(scale),
        save_intermediate_out=save_intermediate_out,
    )[0]


def ctr_metric_bundle(input: Tensor, label: Tensor, weighted_shape: Any = (1,)) -> tuple[Tensor, ...]:
    """Running sums of squared error, absolute error, prediction, its sigmoid, positives and examples.

    Each has shape [1], but the fourth and the last have `weighted_shape`, which was [1, 1] in 2.4.
    """
    error = input - label
    totals = []
    terms = error * error, error.abs(), input, F.sigmoid(input), label, paddle.ones_like(label)
    for index, term in enumerate(terms):
        shape = list(weighted_shape) if index in (3, 5) else [1]
        total = paddle.static.create_global_var(shape, 0.0, "float32", persistable=True)
        totals.append(paddle.assign(total + term.detach().sum(), total))
    return tuple(totals)


def fleet_main_program() -> Any:
    """The program that the distributed optimizer has minimized, and has changed in place."""
    return paddle.distributed.fleet.fleet.origin_main_program


def for_fleet(optimizer: Any) -> Any:
    """Fleet hands the rate to a Lamb or Lars of its own, even an unused one, and these refuse a variable."""
    if isinstance(optimizer._learning_rate, paddle.static.Variable):
        # The updates still take the variable, from `_learning_rate_map`.
        optimizer._learning_rate = paddle.optimizer.lr.LambdaDecay(0.0, float)
        optimizer._create_global_learning_rate = lambda: None
    return optimizer


def split_files(files: list[str]) -> Any:
    """This worker's share of the files."""
    return paddle.distributed.fleet.util.get_file_shard(files)
