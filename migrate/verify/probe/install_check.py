"""Paddle's check of its installation trains a model of its own, another in each version. It is left out."""

from __future__ import annotations

import paddle

from .runtime import IS_OLD, base, intercept


def install() -> None:
    if hasattr(base, "install_check"):
        intercept(base.install_check, "run_check", lambda _: None)
    if not IS_OLD:  # This one ends in dygraph.
        for module in (paddle.utils, paddle.utils.install_check):
            intercept(module, "run_check", lambda _: paddle.disable_static())
