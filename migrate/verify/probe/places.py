"""Whatever device the script asks for, it gets the one that the verifier chose."""

from __future__ import annotations

import os
import sys
from functools import partial
from typing import Any

import paddle

from .frames import is_users
from .runtime import IS_OLD, CPUPlace, CUDAPlace, base, core, framework, intercept


def stand_in(real: Any, place: Any) -> type:
    """A class that `isinstance` takes for `real`, and whose constructor gives the script `place`."""
    process = os.getpid()

    class StandIn(type):
        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real)

        def __call__(cls, *args: Any) -> Any:
            # Paddle's own code and a loader's workers ask for the CPU in order to stay off the card.
            is_script = is_users(sys._getframe(1).f_code.co_filename) and os.getpid() == process
            return real() if real is CPUPlace and not is_script else place

    return StandIn(real.__name__, (), {})


def _answer_the_script(owners: list[Any], name: str, answer: Any) -> None:
    """Paddle's own calls still get the truth."""

    def hook(original: Any, *args: Any, **kwargs: Any) -> Any:
        return answer if is_users(sys._getframe(2).f_code.co_filename) else original(*args, **kwargs)

    for owner in owners:
        setattr(owner, name, getattr(owner, name, lambda: 0))
        intercept(owner, name, hook)


def _cpu_places(place: Any, original: Any, *args: Any, **kwargs: Any) -> Any:
    """As many as the script asks for."""
    places = original(*args, **kwargs)
    return [place] * len(places) if is_users(sys._getframe(2).f_code.co_filename) else places


def override(place: Any, gpu: bool) -> None:
    public = [base] if IS_OLD else [base, paddle]
    for module in (*public, core):
        module.CUDAPlace = stand_in(CUDAPlace, place)
    for module in public if gpu else ():
        module.CPUPlace = stand_in(CPUPlace, place)
    listing = [base, framework] if IS_OLD else [base, framework, paddle.static]
    _answer_the_script(listing, "cuda_places", [place])
    for owner in listing:
        intercept(owner, "cpu_places", partial(_cpu_places, place))
    _answer_the_script([*public, core] + ([] if IS_OLD else [paddle.device]), "is_compiled_with_cuda", True)
    _answer_the_script([core], "get_cuda_device_count", 1)
    intercept(base.Executor, "__init__", lambda original, executor, *_, **__: original(executor, place))

    if IS_OLD:
        for module in (base.dygraph, base.dygraph.base):
            intercept(module, "guard", lambda original, *_, **__: original(place))

        def build_parallel(original: Any, executor: Any, use_cuda: bool, *args: Any, **kwargs: Any) -> None:
            original(executor, gpu, *args, **kwargs)

        intercept(base.ParallelExecutor, "__init__", build_parallel)
        return
    device = "gpu:0" if gpu else "cpu"
    paddle.set_device(device)
    _answer_the_script([paddle.device.cuda], "device_count", 1)
    for module in (paddle, paddle.device):
        intercept(module, "set_device", lambda original, *_, **__: original(device))
    intercept(paddle, "disable_static", lambda original, *_, **__: original(place))
