"""Collective `fleet` training moves to paddle.distributed.fleet. passes/fleet.py does its attributes."""

from ..analysis.modes import Mode
from ..engine.members import MemberRule, member
from ..engine.rule import Rule, call, moved, todo

COLLECTIVE = "incubate.fleet.collective"
_OLD, _NEW = f"{COLLECTIVE}.fleet", "paddle.distributed.fleet"
_STRATEGY = f"{COLLECTIVE}.DistributedStrategy"
_SAME_OPTIONS = """
    fuse_all_reduce_ops hierarchical_allreduce_inter_nranks nccl_comm_num sync_batch_norm
    use_hierarchical_allreduce
"""
_ONLY_FOR_SPEED = """
    enable_backward_optimizer_op_deps enable_inplace enable_sequential_execution fuse_all_optimizer_ops
    fuse_bn_act_ops fuse_broadcast_ops fuse_elewise_add_act_ops memory_optimize remove_unnecessary_lock
"""
_OTHER_OPTION = "Remove it, or set it on a paddle.static.BuildStrategy that you assign to `build_strategy`."
_QUESTIONS = "is_server worker_index worker_num worker_endpoints"


def _in_fleet(api: str, name: str) -> Rule:
    return moved(api, f"{_NEW}.{name}")


def strategy_advice(option: str, advice: str = _OTHER_OPTION) -> str:
    return f"`{option}` of a strategy works differently in 2.x. {advice}"


def _changed_option(name: str, advice: str) -> MemberRule:
    return member(f"{_STRATEGY}.{name}", todo=strategy_advice(name, advice))


RULES = [
    call(f"{_OLD}.init", f"{_NEW}.init(role_maker, is_collective=True)", mode=Mode.DRIVER),
    call(
        f"{_OLD}.distributed_optimizer",
        f"{_NEW}.distributed_optimizer(optimizer)",
        f"{_NEW}.distributed_optimizer(optimizer, strategy)",
        mode=Mode.LAYER,
    ),
    *(_in_fleet(f"{_OLD}.{name}", name) for name in _QUESTIONS.split()),
    *(
        moved(
            f"{_OLD}.{name}",
            f"{_NEW}.{name}",
            note="With a collective PaddleCloudRoleMaker, 1.8.5 said that no process was a worker, or the "
            "first. 2.x answers correctly, so the code under that test now runs.",
        )
        for name in ("is_worker", "is_first_worker")
    ),
    # In collective training these only printed a warning.
    *(call(f"{_OLD}.{name}", "None") for name in ("init_worker", "stop_worker")),
    moved(f"{_OLD}.split_files", "fluid_compat.split_files"),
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
    todo(_OLD, f"{_NEW} takes its place, but without `main_program`, `startup_program` and checkpoints."),
    _in_fleet(f"{COLLECTIVE}.DistributedStrategy", "DistributedStrategy"),
    _in_fleet("incubate.fleet.base.role_maker.PaddleCloudRoleMaker", "PaddleCloudRoleMaker"),
    _in_fleet("incubate.fleet.base.role_maker.Role", "Role"),
    _in_fleet("incubate.data_generator.MultiSlotDataGenerator", "MultiSlotDataGenerator"),
    _in_fleet("incubate.data_generator.MultiSlotStringDataGenerator", "MultiSlotStringDataGenerator"),
    *(member(f"{_STRATEGY}.{name}") for name in _SAME_OPTIONS.split()),
    member(f"{_STRATEGY}.exec_strategy", "execution_strategy"),
    member(f"{_STRATEGY}.use_local_sgd", "localsgd"),
    member(f"{_STRATEGY}.use_amp", "amp"),
    member(f"{_STRATEGY}.forward_recompute", "recompute"),
    *(member(f"{_STRATEGY}.{name}", becomes="None") for name in _ONLY_FOR_SPEED.split()),
    _changed_option("amp_loss_scaling", "Set `amp_configs = {'init_loss_scaling': ...}`."),
    _changed_option("recompute_checkpoints", "Set `recompute_configs = {'checkpoints': names}`."),
]
