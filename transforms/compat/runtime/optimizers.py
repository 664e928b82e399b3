"""Optimizers whose rate moves by itself, and those whose 1.x formula 2.x lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from .basics import Tensor
from .schedules import moves_with_each_update


class SelfStepping:
    """Lets an optimizer move its learning rate on with each update, so that the training loop need not.

    In a static program the rate may be a variable that the graph computes. In dygraph it may be a scheduler.
    """

    _learning_rate: Any
    _learning_rate_map: dict[Any, Any]

    def __init__(self, learning_rate: Any = 0.001, *args: Any, **kwargs: Any) -> None:
        is_computed = not paddle.in_dynamic_mode() and isinstance(learning_rate, paddle.static.Variable)
        super().__init__(0.0 if is_computed else learning_rate, *args, **kwargs)  # type: ignore[call-arg]
        if is_computed:
            self._learning_rate_map[paddle.static.default_main_program()] = learning_rate

    def _create_global_learning_rate(self) -> None:
        # Each update reads its rate here, whether it came by minimize(), step() or apply_gradients().
        super()._create_global_learning_rate()  # type: ignore[misc]
        if paddle.in_dynamic_mode() and moves_with_each_update(self._learning_rate):
            self._learning_rate.step()


class ScheduledSGD(SelfStepping, paddle.optimizer.SGD):
    """SGD that steps its own schedule."""


class ScheduledMomentum(SelfStepping, paddle.optimizer.Momentum):
    """Momentum that steps its own schedule."""


class ScheduledAdam(SelfStepping, paddle.optimizer.Adam):
    """Adam that steps its own schedule."""


class ScheduledAdamax(SelfStepping, paddle.optimizer.Adamax):
    """Adamax that steps its own schedule."""


class ScheduledAdagrad(SelfStepping, paddle.optimizer.Adagrad):
    """Adagrad that steps its own schedule."""


class ScheduledRMSProp(SelfStepping, paddle.optimizer.RMSProp):
    """RMSProp that steps its own schedule."""


class FormulaOptimizer(SelfStepping, paddle.optimizer.Optimizer):
    """An optimizer written in tensor operations, for static programs and dygraph. Gradients must be dense.

    `slots` names what is kept for each parameter. `update` gives the new parameter, then the new slots.
    """

    slots: tuple[str, ...] = ()

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        raise NotImplementedError

    def _create_accumulators(self, block: Any, parameters: list[Tensor]) -> None:
        for param in parameters:
            for slot in self.slots:
                self._add_accumulator(slot, param)

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Tensor, Tensor]) -> None:
        param, grad = param_and_grad
        state = [self._get_accumulator(slot, param) for slot in self.slots]
        values = self.update(param, grad, self._create_param_lr(param_and_grad), state)
        for index, target in enumerate([param, *state]):
            if paddle.in_dynamic_mode():
                target.set_value(values[index])
            else:
                paddle.assign(values[index], target)


class Adadelta(FormulaOptimizer):
    """Unlike paddle.optimizer.Adadelta it ignores the rate, and sizes a step by an average that holds it."""

    slots = ("_avg_squared_grad", "_avg_squared_update")

    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self.epsilon, self.rho = epsilon, rho

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        grads, steps = state
        grads = self.rho * grads + (1 - self.rho) * grad * grad
        steps = self.rho * steps + (1 - self.rho) * grad * grad * (steps + self.epsilon) / (
            grads + self.epsilon
        )
        return [param - grad * paddle.sqrt((steps + self.epsilon) / (grads + self.epsilon)), grads, steps]


class DecayedAdagrad(FormulaOptimizer):
    """Adagrad on a moving average of the squared gradients."""

    slots = ("moment",)

    def __init__(
        self,
        learning_rate: Any,
        decay: float = 0.95,
        epsilon: float = 1e-06,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self.decay, self.epsilon = decay, epsilon

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        moment = self.decay * state[0] + (1 - self.decay) * grad * grad
        return [param - grad * rate / (paddle.sqrt(moment) + self.epsilon), moment]


class Ftrl(FormulaOptimizer):
    """Follow the regularized leader. As on 1.8.5, `l1` sets both penalties and `l2` is unused."""

    slots = ("squared", "linear")

    def __init__(
        self,
        learning_rate: Any,
        l1: float = 0.0,
        l2: float = 0.0,
        lr_power: float = -0.5,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self.l1, self.l2, self.power = l1, l1, -lr_power

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        before, linear = state
        squared = before + grad * grad
        linear = linear + grad - (squared**self.power - before**self.power) / rate * param
        shrunk = (self.l1 * paddle.sign(linear) - linear) / (squared**self.power / rate + 2 * self.l2)
        return [paddle.where(paddle.abs(linear) > self.l1, shrunk, paddle.zeros_like(param)), squared, linear]


def length_of(x: Tensor) -> Tensor:
    return paddle.sqrt(paddle.sum(x * x))


def trust_ratio(weights: Tensor, steps: Tensor, ratio: Tensor) -> Tensor:
    """`ratio`, or 1 where either of the two lengths is zero."""
    return paddle.where(paddle.minimum(weights, steps) > 0, ratio, paddle.ones_like(ratio))


class Lamb(FormulaOptimizer):
    """Unlike paddle.optimizer.Lamb it does not correct the bias of its moments, and takes a regularizer."""

    slots = ("moment1", "moment2")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-06,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self.decay, self.is_excluded = lamb_weight_decay, exclude_from_weight_decay_fn
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        mean = self.beta1 * state[0] + (1 - self.beta1) * grad
        square = self.beta2 * state[1] + (1 - self.beta2) * grad * grad
        decay = 0.0 if self.is_excluded and self.is_excluded(param) else self.decay
        step = mean / (paddle.sqrt(square) + self.epsilon) + decay * param
        weights, steps = length_of(param), length_of(step)
        return [param - step * rate * trust_ratio(weights, steps, weights / steps), mean, square]


class LarsMomentum(FormulaOptimizer):
    """Momentum with a rate for each parameter, in proportion to its length."""

    slots = ("velocity",)

    def __init__(
        self,
        learning_rate: Any,
        momentum: float,
        lars_coeff: float = 0.001,
        lars_weight_decay: float = 0.0005,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)
        self.momentum, self.coefficient, self.decay = momentum, lars_coeff, lars_weight_decay

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        weights, grads = length_of(param), length_of(grad)
        ratio = trust_ratio(weights, grads, self.coefficient * weights / (grads + self.decay * weights))
        velocity = self.momentum * state[0] + (grad + self.decay * param) * rate * ratio
        return [param - velocity, velocity]


class Dpsgd(FormulaOptimizer):
    """SGD on gradients that are clipped to a length, and shifted by one random number for each parameter."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        clip: float = 0.9,
        batch_size: float = 0.999,
        sigma: float = 1e-08,
        parameter_list: Any = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list)
        self.clip, self.spread = clip, sigma / batch_size

    def update(self, param: Tensor, grad: Tensor, rate: Tensor, state: list[Tensor]) -> list[Tensor]:
        clipped = grad / paddle.clip(length_of(grad) / self.clip, min=1.0)
        return [param - (clipped + self.spread * paddle.randn([1], grad.dtype)) * rate]


class Lookahead:
    """Every `k` runs of a static program, pulls the weights back towards a slow copy of them."""

    def __init__(self, inner_optimizer: Any, alpha: float = 0.5, k: int = 5) -> None:
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k

    def minimize(self, loss: Tensor, startup_program: Any = None) -> Any:
        result = self.inner_optimizer.minimize(loss, startup_program=startup_program)
        startup = startup_program or paddle.static.default_startup_program()
        with paddle.static.program_guard(loss.block.program, startup):
            step = paddle.static.create_global_var([1], 0, "int32", persistable=True, name="lookahead_step")
            is_due = paddle.increment(step) % self.k == 0
            for fast in loss.block.all_parameters():
                kind = {"name": f"{fast.name}@SLOW", "shape": fast.shape, "dtype": fast.dtype}
                first = startup.global_block().create_var(persistable=True, **kind)
                startup.global_block().append_op(
                    type="assign", inputs={"X": fast.name}, outputs={"Out": first}
                )
                slow = loss.block.create_var(persistable=True, **kind)
                mixed = self.alpha * fast + (1 - self.alpha) * slow
                for target in (slow, fast):
                    paddle.assign(paddle.where(is_due, mixed, target), target)
        return result


class ExponentialMovingAverage(paddle.static.ExponentialMovingAverage):
    """Takes `thres_steps`, on which the class in paddle.static fails."""

    def _get_ema_decay(self) -> Tensor:
        with paddle.static.default_main_program()._lr_schedule_guard():
            decay = paddle.static.create_global_var(
                [1], self._decay, "float32", persistable=True, name="scheduled_ema_decay_rate"
            )
            if self._thres_steps is not None:
                steps = self._thres_steps
                early = paddle.cast((steps + 1.0) / (steps + 10.0), "float32").reshape([1])
                paddle.assign(paddle.clip(early, max=self._decay), decay)
        return decay


def clip_only(clip: Any, need_clip: Callable[[Tensor], bool] | None) -> Any:
    """A gradient clip that leaves out the parameters for which `need_clip` is false."""

    class PartialClip(type(clip)):  # type: ignore[misc]
        def __call__(self, pairs: list[tuple[Tensor, Tensor]]) -> list[tuple[Tensor, Tensor]]:
            chosen = [pair for pair in pairs if need_clip is None or need_clip(pair[0])]
            clipped = {param.name: grad for param, grad in super().__call__(chosen)}
            return [(param, clipped.get(param.name, grad)) for param, grad in pairs]

    clip.__class__ = PartialClip
    return clip
