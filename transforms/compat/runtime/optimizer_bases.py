"""Optimizers with the arguments and methods of 1.x, for a project's own classes to derive from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from .basics import Tensor
from .optimizers import (
    Adam,
    Momentum,
    ScheduledAdagrad,
    ScheduledAdam,
    ScheduledAdamax,
    ScheduledRMSProp,
    ScheduledSGD,
    SelfStepping,
)


class OverridableUpdate:
    """`minimize` calls `backward` and `apply_optimize` as 1.x did, so that a subclass can override them."""

    def minimize(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        parameters: Any = None,
    ) -> Any:
        chosen = None if paddle.in_dynamic_mode() else parameter_list or parameters
        with paddle.no_grad():
            pairs = self.backward(
                loss, startup_program=startup_program, parameter_list=chosen, no_grad_set=no_grad_set
            )
            return self.apply_optimize(loss, startup_program=startup_program, params_grads=pairs), pairs

    def backward(
        self,
        loss: Tensor,
        startup_program: Any = None,
        parameter_list: Any = None,
        no_grad_set: Any = None,
        callbacks: Any = None,
        parameters: Any = None,
    ) -> Any:
        chosen = parameter_list or parameters
        return super().backward(loss, startup_program, chosen, no_grad_set, callbacks)  # type: ignore[misc]

    def apply_optimize(self, loss: Tensor, startup_program: Any, params_grads: Any) -> Any:
        return self._apply_optimize(loss, startup_program, params_grads)  # type: ignore[attr-defined]


class FluidArguments(OverridableUpdate):
    """Takes the arguments of a 1.x optimizer. `positions` gives their order, by their 2.x names."""

    positions = "learning_rate parameters weight_decay grad_clip name"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        renamed = {"parameter_list": "parameters", "regularization": "weight_decay"}
        by_name = {renamed.get(name, name): value for name, value in kwargs.items()}
        super().__init__(**dict(zip(self.positions.split(), args)), **by_name)


class Optimizer(OverridableUpdate, SelfStepping, paddle.optimizer.Optimizer):
    """A base for an optimizer that has its own `_append_optimize_op`."""

    def __init__(
        self,
        learning_rate: Any,
        parameter_list: Any = None,
        regularization: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name)


class SGDOptimizer(FluidArguments, ScheduledSGD):
    pass


class MomentumOptimizer(FluidArguments, Momentum):
    positions = "learning_rate momentum parameters use_nesterov weight_decay grad_clip name"


class AdamOptimizer(FluidArguments, Adam):
    positions = "learning_rate beta1 beta2 epsilon parameters weight_decay grad_clip name lazy_mode"


class StockAdamOptimizer(FluidArguments, ScheduledAdam):
    positions = "learning_rate beta1 beta2 epsilon parameters weight_decay grad_clip name lazy_mode"


class AdamaxOptimizer(FluidArguments, ScheduledAdamax):
    positions = "learning_rate beta1 beta2 epsilon parameters weight_decay grad_clip name"


class AdagradOptimizer(FluidArguments, ScheduledAdagrad):
    positions = "learning_rate epsilon parameters weight_decay grad_clip name initial_accumulator_value"


class RMSPropOptimizer(FluidArguments, ScheduledRMSProp):
    positions = "learning_rate rho epsilon momentum centered parameters weight_decay grad_clip name"


class GradientClipBase(paddle.nn.clip.ClipGradBase):
    """For a clipping of your own. `need_clip` is a function that says whether a parameter takes part."""

    def __init__(self, need_clip: Any = None) -> None:
        super().__init__()
        self._need_clip_func = need_clip


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> Any:
    """A subclass that takes `weight_decay` times each weight off it, before the update.

    Unlike paddle.optimizer.AdamW, it does not multiply that by the learning rate.
    """

    class DecoupledWeightDecay(base_optimizer):
        def __init__(
            self, weight_decay: Any, apply_decay_param_fun: Callable[[str], bool] | None = None, **kwargs: Any
        ) -> None:
            super().__init__(**kwargs)
            self._coeff, self._apply_decay_param_fun = weight_decay, apply_decay_param_fun

        def minimize(self, loss: Tensor, startup_program: Any = None, *args: Any, **kwargs: Any) -> Any:
            pairs = self.backward(loss, startup_program, *args, **kwargs)
            decays = self._apply_decay_param_fun or (lambda name: True)
            for param, grad in pairs:
                if grad is not None and decays(param.name):
                    with param.block.program._optimized_guard([param, grad]):
                        paddle.assign(param - param * self._coeff, param)
            return self.apply_optimize(loss, startup_program, pairs), pairs

    return DecoupledWeightDecay
