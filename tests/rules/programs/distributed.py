import contextlib
import io
import os

import numpy as np
import paddle.fluid as fluid
import paddle.fluid.incubate.data_generator as generators
from given import IS_OLD
from paddle.fluid import layers
from paddle.fluid.incubate.fleet.base import role_maker
from paddle.fluid.incubate.fleet.collective import DistributedStrategy, fleet


def start_one_worker():
    """A single worker has nobody to talk to, so nothing listens on its address or connects to it."""
    address = "127.0.0.1:0"
    os.environ.update(
        PADDLE_TRAINER_ID="0", PADDLE_TRAINER_ENDPOINTS=address, PADDLE_CURRENT_ENDPOINT=address
    )
    fleet.init(role_maker.PaddleCloudRoleMaker(is_collective=True))


def case_roles():
    start_one_worker()
    fleet.init_worker()
    is_first = IS_OLD or (fleet.is_worker() and fleet.is_first_worker())  # 1.8.5 always says no.
    answers = is_first, fleet.is_server(), fleet.worker_index()
    fleet.stop_worker()
    files = ["a", "b"] if IS_OLD else fleet.split_files(["a", "b"])  # That of 1.8.5 needs Python 2.
    return answers, fleet.worker_num(), fleet.worker_endpoints(), files, role_maker.Role.WORKER


def trained(wrap, make_optimizer=lambda: fluid.optimizer.Momentum(0.1, 0.9)):
    """1.8.5 needs NCCL even for one worker, so the reference is training without a fleet."""
    start_one_worker()
    loss = layers.mean(
        layers.square(layers.fc(fluid.data("x", [2, 3]), 2, param_attr=fluid.initializer.Constant(0.5)))
    )
    optimizer = make_optimizer()
    (optimizer if IS_OLD else wrap(optimizer)).minimize(loss)
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program() if IS_OLD else fleet.startup_program)
    feed = {"x": np.arange(6, dtype="float32").reshape(2, 3) / 5}
    losses = [executor.run(None if IS_OLD else fleet.main_program, feed, [loss]) for _ in range(3)]
    fleet.save_persistables(executor, "saved", fluid.default_main_program() if IS_OLD else None)
    weights = (fluid.default_main_program() if IS_OLD else fleet._origin_program).all_parameters()
    return losses, len(weights), sorted(name for name in os.listdir("saved") if name.startswith("fc"))


def case_training():
    return trained(lambda optimizer: fleet.distributed_optimizer(optimizer))


def case_training_with_a_rate_from_the_graph():
    def adam():
        return fluid.optimizer.Adam(layers.polynomial_decay(0.1, 4, 0.01))

    return trained(lambda optimizer: fleet.distributed_optimizer(optimizer), adam)


def case_training_with_a_strategy():
    strategy = DistributedStrategy()
    strategy.exec_strategy = fluid.ExecutionStrategy()
    strategy.nccl_comm_num = 1
    strategy.mode = "collective"
    strategy.collective_mode = "grad_allreduce"
    strategy.remove_unnecessary_lock = False
    strategy.enable_sequential_execution = True
    strategy.use_amp = False
    strategy.amp_loss_scaling = 128
    strategy.forward_recompute = True

    def with_checkpoints():
        block = fluid.default_main_program().global_block()
        strategy.recompute_checkpoints = None
        strategy.recompute_checkpoints = [block.var("fc_0.tmp_0"), "fc_0.tmp_1"] if block.ops else []
        return strategy

    return trained(lambda optimizer: fleet.distributed_optimizer(optimizer, with_checkpoints()))


class Numbers(generators.MultiSlotDataGenerator):
    def generate_sample(self, line):
        return lambda: iter([[("words", [1, 2]), ("weight", [0.5])]])


class Words(generators.MultiSlotStringDataGenerator):
    def generate_sample(self, line):
        return lambda: iter([[("words", ["1", "2"]), ("label", ["0"])]])


def case_data_generators():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        Numbers().run_from_memory()
        Words().run_from_memory()
    return printed.getvalue()
