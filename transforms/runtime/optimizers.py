"""Optimizers that take their rate from the graph."""

from typing import Any

import paddle


class GraphRate:
    """Lets an optimizer take a learning rate that the graph computes, so that it steps with each run."""

    def __init__(self, learning_rate: Any = 0.001, *args: Any, **kwargs: Any) -> None:
        is_computed = isinstance(learning_rate, paddle.static.Variable) and not paddle.in_dynamic_mode()
        super().__init__(0.0 if is_computed else learning_rate, *args, **kwargs)  # type: ignore[call-arg]
        if is_computed:
            self._learning_rate_map[paddle.static.default_main_program()] = learning_rate  # type: ignore[attr-defined]


class ScheduledSGD(GraphRate, paddle.optimizer.SGD):
    """SGD whose rate may be a variable."""


class ScheduledMomentum(GraphRate, paddle.optimizer.Momentum):
    """Momentum whose rate may be a variable."""


class ScheduledAdam(GraphRate, paddle.optimizer.Adam):
    """Adam whose rate may be a variable."""


class ScheduledAdamax(GraphRate, paddle.optimizer.Adamax):
    """Adamax whose rate may be a variable."""


class ScheduledAdagrad(GraphRate, paddle.optimizer.Adagrad):
    """Adagrad whose rate may be a variable."""


class ScheduledRMSProp(GraphRate, paddle.optimizer.RMSProp):
    """RMSProp whose rate may be a variable."""
