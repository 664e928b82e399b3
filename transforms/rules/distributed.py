"""Collective `fleet` training moves to paddle.distributed.fleet. passes/fleet.py does its attributes."""

from ..analysis.modes import Mode
from ..rule import Rule, call, moved, todo

COLLECTIVE = "incubate.fleet.collective"
_OLD, _NEW = f"{COLLECTIVE}.fleet", "paddle.distributed.fleet"
_QUESTIONS = "is_server worker_index worker_num worker_endpoints"


def _neutral(api: str, name: str) -> Rule:
    return moved(api, f"{_NEW}.{name}", mode=Mode.NEUTRAL)


RULES = [
    call(f"{_OLD}.init", f"{_NEW}.init(role_maker, is_collective=True)", mode=Mode.DRIVER),
    call(
        f"{_OLD}.distributed_optimizer",
        f"{_NEW}.distributed_optimizer(optimizer)",
        f"{_NEW}.distributed_optimizer(optimizer, strategy)",
        mode=Mode.LAYER,
        note="Start collective training with `python -m paddle.distributed.launch`. "
        "In 2.6 it needs protobuf<7. It is tested with one CPU worker only.",
    ),
    *(_neutral(f"{_OLD}.{name}", name) for name in _QUESTIONS.split()),
    *(
        moved(
            f"{_OLD}.{name}",
            f"{_NEW}.{name}",
            mode=Mode.NEUTRAL,
            note="With a collective PaddleCloudRoleMaker, 1.8.5 said that no process was a worker, or the "
            "first. 2.x answers truly, so the code under that test now runs.",
        )
        for name in ("is_worker", "is_first_worker")
    ),
    # In collective training these only printed a warning.
    *(call(f"{_OLD}.{name}", "None", mode=Mode.NEUTRAL) for name in ("init_worker", "stop_worker")),
    moved(f"{_OLD}.split_files", "fluid_compat.split_files", mode=Mode.NEUTRAL),
    call(
        f"{_OLD}.save_persistables",
        "paddle.distributed.io.save_persistables(executor, dirname, "
        "main_program or fluid_compat.fleet_main_program(), filename=filename)",
        mode=Mode.LAYER,
    ),
    todo(
        f"{_OLD}.save_inference_model",
        "call fluid.io.save_inference_model with the same arguments on the first worker, and migrate again.",
        Mode.LAYER,
    ),
    todo(
        f"{_OLD}.startup_program",
        "2.x does not keep it. Name the startup program that was current at minimize().",
        Mode.LAYER,
    ),
    todo(_OLD, f"{_NEW} takes its place, but without `main_program`, `startup_program` and check points."),
    _neutral(f"{COLLECTIVE}.DistributedStrategy", "DistributedStrategy"),
    _neutral("incubate.fleet.base.role_maker.PaddleCloudRoleMaker", "PaddleCloudRoleMaker"),
    _neutral("incubate.fleet.base.role_maker.Role", "Role"),
    _neutral("incubate.data_generator.MultiSlotDataGenerator", "MultiSlotDataGenerator"),
    _neutral("incubate.data_generator.MultiSlotStringDataGenerator", "MultiSlotStringDataGenerator"),
]
