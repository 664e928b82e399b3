"""Gradients that a section asks for, and where a graph stopped them."""

from __future__ import annotations

import functools
import itertools
import re
from typing import Any

import numpy as np
import paddle

from .basics import Tensor
from .lift_current import current_run, own_section
from .lift_lazy import current_call
from .lift_lengths import noted_levels, with_levels
from .tensors import derived_once


def nodes_behind(targets: Any, ends: Any) -> dict[Any, list[Any]]:
    """The nodes that a backward pass visits if it stops at `ends`, each with the nodes that lead to it."""
    pending = [target.grad_fn for target in paddle.utils.flatten(targets) if not target.stop_gradient]
    users: dict[Any, list[Any]] = {node: [] for node in pending if node not in ends}
    pending = list(users)
    for node in pending:
        for other in (other for other in node.next_functions if other and other not in ends):
            pending += [other] * (other not in users)
            users.setdefault(other, []).append(node)
    return users


def stopped_nodes() -> set[Any]:
    return {tensor.grad_fn for tensor in current_run().stopped if tensor.stop_gradient}


def refuse_spoiled_zeros(targets: Any, gradients: list[Any]) -> None:
    """Zero times an infinite slope is NaN, where a graph computed no gradient at all."""
    has_nan = any(np.isnan(gradient.numpy()).any() for gradient in gradients if gradient is not None)
    if has_nan and all(np.isfinite(target.numpy()).all() for target in paddle.utils.flatten(targets)):
        raise FloatingPointError(
            "A gradient is NaN. A tensor got `stop_gradient` after it was used, and so passes zeros back, "
            "which `sqrt` or `log` at 0 turns into NaN. Set that flag on the line after the tensor is made."
        )


def are_stopped(targets: Any, tensors: list[Tensor], gradients: list[Any]) -> list[bool]:
    """Whether each got its gradient only through stopped tensors, which pass zeros on."""
    stopped = stopped_nodes()
    if not stopped:
        return [False] * len(tensors)
    splits = {node for node in stopped if re.search("Split|Unstack|Unbind", node.name())}
    reached, past_splits = nodes_behind(targets, stopped), nodes_behind(targets, stopped - splits)
    is_late = any(other in stopped for node in reached for other in node.next_functions)
    if is_late and not current_run().is_example:
        refuse_spoiled_zeros(targets, [g for t, g in zip(tensors, gradients) if t.grad_fn in reached])

    def is_stopped(tensor: Tensor, gradient: Any) -> bool:
        if tensor.grad_fn in reached or tensor.grad_fn not in past_splits:
            return tensor.grad_fn not in reached
        return gradient is None or not gradient.numpy().any()  # The other parts of a split may go on.

    return list(map(is_stopped, tensors, gradients))


def derive(targets: Any, inputs: Any, *args: Any, **options: Any) -> list[Any]:
    """paddle.grad, which stops at the run's stopped tensors. What it does not reach gets None."""
    if not inputs or all(target.stop_gradient for target in paddle.utils.flatten(targets)):
        return [None] * len(inputs)
    # paddle.grad leaves out what leads to none of its inputs, and would not meet their hooks.
    ends = [(tensor, advice) for tensor, advice in current_run().last_derivatives if not tensor.stop_gradient]
    found = paddle.grad(targets, [*inputs, *(end for end, _ in ends)], *args, allow_unused=True, **options)
    gradients = found[: len(inputs)]
    for (_, advice), gradient in zip(ends, found[len(inputs) :]):
        if gradient is not None:
            raise NotImplementedError(advice)
    stopped = are_stopped(targets, inputs, gradients)
    return [None if is_stopped else gradient for gradient, is_stopped in zip(gradients, stopped)]


def fill_gradients(loss: Tensor, parameters: list[Tensor], is_last: bool) -> None:
    """`loss.backward()` spoils what the operations have saved, so it only serves a run's last gradients."""
    if not is_last:
        for parameter, gradient in zip(parameters, derive(loss, parameters, retain_graph=True)):
            if gradient is not None:
                parameter.backward(gradient)
        return
    loss.backward()
    stopped = are_stopped(loss, parameters, [parameter.grad for parameter in parameters])
    for parameter in itertools.compress(parameters, stopped):
        parameter.clear_gradient(False)  # With a gradient of zeros, momentum and weight decay would move it.


@own_section
def gradients_of(targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None) -> Any:
    """The gradients as tensors that a loss can depend on. `no_grad_set` only saved work."""
    call: Any = current_call()
    call.section.takes_gradients, inputs = True, paddle.utils.flatten(inputs)
    is_derived_again = call.remembered("derived again", lambda: [False])
    if call.run.is_example:
        call.section.derived.update(x.name for x in inputs if call.run.weights.holds(x))
        call.run.program.derives_after_updates |= bool(call.run.losses)
        find_second_derivatives(targets)
        zeros = [paddle.zeros_like(x) for x in inputs]
        for gradient in zeros:
            gradient.stop_gradient = not call.run.is_tracing
            call.run.earlier_gradients.append((gradient, is_derived_again))
        return zeros
    learns = call.run.training and any(part.updates for part in call.run.program.sections)
    gradients = functools.partial(derive, targets, inputs, target_gradients, retain_graph=True)
    try:
        return gradients(create_graph=learns or is_derived_again[0])
    except RuntimeError as error:
        if "doesn't have any grad" not in str(error):
            raise
        advice = f"Paddle lacks a second derivative here. Compute that step with simpler operations. {error}"
        return [last_derivative(gradient, advice) for gradient in gradients()]


@own_section
def old_gradients_of(targets: Any, inputs: Any, target_gradients: Any = None, no_grad_set: Any = None) -> Any:
    """`gradients_of` as in 1.x, which had second derivatives of a few operations only.

    It took the gradient through any other for a constant, as `first_order` does.
    """
    run, inputs = current_run(), paddle.utils.flatten(inputs)
    run.program.first_order = with_constant_gradient
    others = [] if run.is_example else derived_once_in_a_graph(targets, inputs)
    if not others:
        return gradients_of(targets, inputs, target_gradients)
    advice = (
        f"A loss depends on a gradient through {', '.join(others)}, which 1.x took for a constant. For the "
        "old numbers, write that step as in `fluid_compat.first_order(paddle.tanh)(x)`. For the true "
        "derivative, call `gradients_of` in the place of `old_gradients_of`."
    )
    return [last_derivative(g, advice) for g in derive(targets, inputs, target_gradients, retain_graph=True)]


def derived_once_in_a_graph(targets: Any, inputs: list[Tensor]) -> list[str]:
    """The operations between these tensors that had no second derivative, and lack a `first_order`."""
    usual = """
        Add AddN Assign Cast Conv2d Conv3d Divide Elu InstanceNorm LeakyRelu Matmul Mean Multiply Relu Reshape
        Scale Slice Split SplitWithNum Sqrt Square Squeeze Subtract Sum Tile Unsqueeze
    """.split()
    users = nodes_behind(targets, stopped_nodes())
    between = [user for x in inputs for user in users.get(x.grad_fn, ())]
    for node in between:
        between += users.pop(node, ())
    names = {re.sub("GradNode.*", "", node.name()) for node in between}
    return sorted(names - {"", *usual})


def last_derivative(gradient: Tensor, advice: str) -> Tensor:
    """For a gradient that has none itself. That is an error only if a loss needs one."""

    def refuse(_: Tensor) -> None:
        raise NotImplementedError(advice)

    if gradient is not None:
        gradient.stop_gradient = False
        gradient.register_hook(refuse)
        current_run().last_derivatives.append((gradient, advice))
    return gradient


def find_second_derivatives(targets: Any) -> None:
    """On zeros: marks the earlier gradients that these targets depend on."""
    call: Any = current_call()
    earlier = call.run.earlier_gradients
    call.section.needs_tracing |= bool(earlier)
    if earlier and call.run.is_tracing:
        found = derive(targets, [gradient for gradient, _ in earlier], retain_graph=True)
        for (_, is_derived_again), gradient in zip(earlier, found):
            is_derived_again[0] |= gradient is not None


def first_order(function: Any) -> Any:
    """An operation or a Layer that had no second derivative in 1.x, for `old_gradients_of` to go through."""
    call = current_call()
    return call.first_order(function) if call else function


def derived_once_in_any_mode(x: Tensor) -> Tensor:
    return first_order(paddle.assign)(x) if current_call() else derived_once(x)


def has_gradient(value: Any) -> bool:
    return paddle.is_tensor(value) and not value.stop_gradient


def as_leaf(tensor: Tensor) -> Tensor:
    leaf = tensor.detach()
    leaf.stop_gradient = False
    return leaf


def copy_of_saved(tensor: Tensor) -> Tensor:
    """Keeps one `backward` from spoiling the next. Of some tensors Paddle saves only the shape."""
    return tensor.clone() if tensor._is_initialized() else tensor


class ConstantGradient(paddle.autograd.PyLayer):
    """Zeros, which bring `original` the gradient that the leaf in its place gets from a result."""

    @staticmethod
    def forward(context: Any, original: Tensor, inner: Any) -> Tensor:
        context.result, context.leaf = inner["result"], inner["leaf"]
        return paddle.zeros_like(context.result)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        leaf = context.leaf
        leaf.clear_gradient(False)
        context.result.backward(gradient.detach().clone(), retain_graph=True)  # paddle.grad cannot be nested.
        # Paddle's second derivatives fail on a gradient with `stop_gradient`.
        return as_leaf(paddle.zeros_like(leaf) if leaf.grad is None else leaf.grad.clone())


def with_constant_gradient(function: Any) -> Any:
    """It computes the same, and so does its gradient, but nothing is derived through that gradient."""

    def call(*args: Any, **kwargs: Any) -> Any:
        is_derived = paddle.in_dynamic_mode() and paddle.is_grad_enabled()
        if not (is_derived and any(map(has_gradient, paddle.utils.flatten([args, kwargs])))):
            return function(*args, **kwargs)
        originals, leaves = [], []

        def detached(value: Any) -> Any:
            if not has_gradient(value):
                return value
            originals.append(value)
            leaves.append(with_levels(as_leaf(value), noted_levels(value)))
            return leaves[-1]

        def joined(result: Any) -> Any:
            if not has_gradient(result):
                return result
            whole = result.detach()
            for original, leaf in zip(originals, leaves):
                whole = whole + ConstantGradient.apply(original, {"result": result, "leaf": leaf})
            return with_levels(whole, noted_levels(result))

        own = getattr(function, "_parameters", {})
        parameters = dict(own)
        args, kwargs, stand_ins = paddle.utils.map_structure(detached, (args, kwargs, parameters))
        own.update(stand_ins)
        try:
            with paddle.autograd.saved_tensors_hooks(lambda saved: saved.detach(), copy_of_saved):
                results = function(*args, **kwargs)
        finally:
            own.update(parameters)
        return paddle.utils.map_structure(joined, results)

    return call
