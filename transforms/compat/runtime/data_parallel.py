"""Steps that 1.x spread over several devices."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np
import paddle

from .device_feeds import as_portable, join_results, split_feed
from .optimizers import is_sparse
from .running import Executor
from .workers import Workers, cuda_places


def copy_with_operators(program: Any, kept: Container[int]) -> Any:
    copy = program.clone()
    block = copy.global_block()
    for index in reversed(range(len(block.ops))):
        if index not in kept:
            block._remove_op(index, sync=False)
    block._sync_with_cpp()
    return copy


def persistable_like(block: Any, old: str, name: str) -> Any:
    like = block.var(old)
    return block.create_var(name=name, type=like.type, dtype=like.dtype, shape=like.shape, persistable=True)


def phases_of(program: Any) -> list[Phase]:
    """One for each `minimize` that comes after another's update."""
    roles, ops = paddle.base.core.op_proto_and_checker_maker.OpRole, program.global_block().ops
    cuts, end_of_update = [0], 0
    for index, op in enumerate(ops):
        if op.attr("op_role") & int(roles.Optimize):
            end_of_update = index + 1
        elif op.attr("op_role") & int(roles.Backward) and end_of_update > cuts[-1]:
            cuts.append(end_of_update)
    handed_on: set[str] = set()
    for cut in cuts:
        written = {name for op in ops[:cut] for name in op.output_arg_names}
        handed_on |= written.intersection(name for op in ops[cut:] for name in op.input_arg_names)
    return [Phase(program, range(*ends), handed_on) for ends in zip(cuts, [*cuts[1:], len(ops)])]


class Phase:
    """Operators cut into what reads a batch, what each device does with its batch, and the one update.

    `handed_on` names the results that one phase leaves for another.
    """

    def __init__(self, program: Any, span: range, handed_on: set[str]) -> None:
        self.program, self.block, self.handed_on = program, program.global_block(), handed_on
        self.reading: set[int] = set()
        self.computing: set[int] = set()
        self.updating: set[int] = set()
        roles, ops = paddle.base.core.op_proto_and_checker_maker.OpRole, self.block.ops
        backward = {index for index in span if ops[index].attr("op_role") & int(roles.Backward)}
        pairs = [ops[index].attr("op_role_var") for index in backward if ops[index].has_attr("op_role_var")]
        self.gradients = sorted({name for names in pairs for name in names[1::2]})
        self.sparse = [name for name in self.gradients if is_sparse(self.block.var(name))]
        self.seeds = {index for index in backward if ops[index].attr("op_role") & int(roles.Loss)}
        weights = {weight.name for weight in self.block.all_parameters() if weight.trainable}
        self.read_by_update: set[str] = set()
        self.updated: set[str] = set()
        for index, op in zip(span, ops[span.start :]):
            reads, writes = set(op.input_arg_names), set(op.output_arg_names)
            waits = reads & self.updated or writes & (self.updated | self.read_by_update | weights)
            if op.type == "read" or op.type.endswith("_reader"):
                self.reading.add(index)
            elif index in backward and waits:
                raise NotImplementedError(
                    "A program that changes a weight before its backward pass takes one device."
                )
            elif index not in backward and (
                waits or op.attr("op_role") & int(roles.Optimize) or reads.intersection(self.gradients)
            ):
                self.updating.add(index)
                self.read_by_update |= reads
                self.updated |= writes
            else:
                self.computing.add(index)
        self.computed = {name for index in self.computing for name in ops[index].output_arg_names}
        # The update takes these from the first device.
        self.carried = (self.computed & self.read_by_update).difference(self.gradients)
        # Counters and running statistics, of which each device has its own.
        self.state = self.computed & handed_on | {
            name
            for op in (ops[index] for index in self.computing)
            if not (op.has_attr("is_test") and op.attr("is_test"))
            for name in op.output_arg_names
            if self.block.has_var(name) and self.block.var(name).persistable
        }

    def for_device(self, is_first: bool, scale: float | None, own_names: dict[str, str]) -> Any:
        """Adds one batch's gradients, times `scale`, to NAME@SUM. A sparse one is only put there.

        With no `scale`, the gradient of the loss is fed.
        """
        kept = sorted(self.computing - self.seeds if scale is None else self.computing)
        program = copy_with_operators(self.program, set(kept))
        block = program.global_block()
        for index, op in zip(kept, block.ops):
            if index in self.seeds:
                op._set_attr("value", scale)
        for name in self.gradients:
            total = persistable_like(block, name, f"{name}@SUM")
            is_added = not is_first and name not in self.sparse
            kind, terms = ("sum", [total.name, name]) if is_added else ("assign", [name])
            block.append_op(type=kind, inputs={"X": terms}, outputs={"Out": total})
        for name in self.handed_on | (self.carried if is_first else set()):
            block.var(name).persistable = True
        for op in (op for part in program.blocks for op in part.ops):
            for name in own_names.keys() & {*op.input_arg_names, *op.output_arg_names}:
                op._rename_input(name, own_names[name])
                op._rename_output(name, own_names[name])
        for name, own in own_names.items():
            persistable_like(block, name, own)
        return program

    def for_update(self) -> Any:
        program = copy_with_operators(self.program, self.updating)
        block = program.global_block()
        for name in self.gradients:
            total = persistable_like(block, name, f"{name}@SUM")
            block._prepend_op(type="assign", inputs={"X": total}, outputs={"Out": name})
        for name in self.carried | self.handed_on:
            block.var(name).persistable = True
        return program


class DeviceSteps:
    """Takes each step of a data-parallel program: one batch after another, then one update.

    Under the launcher each worker takes its share of the batches, and the gradients are added up.
    """

    def __init__(self, compiled: CompiledProgram, executor: Any, scope: Any) -> None:
        self.place, self.scope = executor.place, scope
        self.block, self.phases = compiled.snapshot.global_block(), phases_of(compiled.snapshot)
        self.trains = any(phase.gradients for phase in self.phases)
        strategy = compiled._build_strategy
        self.count = compiled.count_devices(self.place)
        self.workers = self._joined_workers(strategy.num_trainers)
        # A script that counts its trainers has dealt the data out itself.
        self.share = range(self.count)
        if self.workers and strategy.num_trainers == 1:
            self.share = self.workers.share_of(self.count)
        mean = 1 / (self.count * strategy.num_trainers)
        scale = {"CoeffNumDevice": mean, "One": 1.0}.get(strategy.gradient_scale_strategy.name)
        shared = compiled.share_vars_from.steps if compiled.share_vars_from else None
        self.own_names = [self._own_state(device, shared) for device in range(len(self.share))]
        self.programs = {
            phase: [phase.for_device(not k, scale, names) for k, names in enumerate(self.own_names)]
            for phase in self.phases
        }
        self.updates = {phase: phase.for_update() for phase in self.phases}
        self.reader = copy_with_operators(compiled.snapshot, {i for p in self.phases for i in p.reading})
        # An executor keeps only a few programs ready to run.
        self.executors: dict[Any, Executor] = {}

    def _joined_workers(self, trainers: int) -> Workers | None:
        """The launcher's workers, now with equal weights, if there are any to train with."""
        # Fleet has put collectives of its own into a program that it minimized.
        if not self.trains or any(op.type.startswith("c_") for op in self.block.ops):
            return None
        if paddle.distributed.get_world_size() == 1:
            if trainers > 1:
                raise ValueError("Start several trainers with `python -m paddle.distributed.launch`.")
            return None
        workers = Workers(self.place, self.scope)
        workers.broadcast(weight.name for weight in self.block.all_parameters())
        return workers

    def _run(self, program: Any, feed: Any, fetches: list[str]) -> Any:
        if program not in self.executors:
            self.executors[program] = Executor(self.place)
            self.executors[program].flattens_empty_results = False  # They are still to be joined.
        return self.executors[program].run(program, feed, fetches, scope=self.scope, return_numpy=False)

    def _own_state(self, device: int, shared: DeviceSteps | None) -> dict[str, str]:
        """The names of a device's copies of the state. The first keeps the usual names, which are saved."""
        inherited = shared.own_names[device] if shared and device < len(shared.own_names) else {}
        names = {name: own for name, own in inherited.items() if self.block.has_var(name)}
        state = {name for phase in self.phases for name in phase.state}
        for name in state.difference(names) if device else ():
            names[name] = f"{name}@{id(self)}.{device}"
            held = self.scope.find_var(name)
            if held and held.get_tensor()._is_initialized():
                tensor = held.get_tensor()
                self.scope.var(names[name]).get_tensor()._copy_from(tensor, tensor._place())
        return names

    def _feeds(self, feed: Any) -> list[dict[str, Any]]:
        is_whole = feed is None or isinstance(feed, dict)
        feeds = split_feed(feed or {}, self.count, self.block) if is_whole else list(feed)
        reads = [op for op in self.reader.global_block().ops if op.type == "read"]
        names = [name for op in reads for name in op.output("Out")]
        for device in range(len(feeds)) if reads else ():
            try:
                batch = self._run(self.reader, None, names)
            except paddle.base.core.EOFException:
                if not device or self.trains or reads[0].attr("drop_last"):
                    raise
                return feeds[:device]
            feeds[device] = {**feeds[device], **dict(zip(names, batch))}
        if len(feeds) > self.count or (self.trains and len(feeds) < self.count):
            raise ValueError(f"This step has {len(feeds)} batches for {self.count} places.")
        return feeds

    def _sparse_sums(self, phase: Phase) -> list[Any]:
        return [self.scope.find_var(f"{name}@SUM").get_selected_rows() for name in phase.sparse]

    def _add_up(self, phase: Phase, rows: list[Any]) -> None:
        """Completes the sums. `rows` has each batch's sparse gradients, which are put one after another."""
        if self.workers:
            self.workers.add_up(f"{name}@SUM" for name in phase.gradients if name not in phase.sparse)
            rows = self.workers.gather(rows) if phase.sparse else rows
        for table, parts in zip(self._sparse_sums(phase), zip(*rows)):
            table.set_rows([row for indices, _ in parts for row in indices])
            table.get_tensor().set(np.concatenate([values for _, values in parts]), self.place)

    def _run_phase(self, phase: Phase, feeds: list[Any], fetches: list[str]) -> list[dict[str, Any]]:
        late = [name for name in fetches if name in phase.updated or name in phase.gradients]
        early = [name for name in fetches if name not in late]
        results, rows = [], []
        for program, names, batch in zip(self.programs[phase], self.own_names, feeds):
            values = self._run(program, batch, [names.get(name, name) for name in early])
            results.append(dict(zip(early, map(as_portable, values))))
            rows.append([(table.rows(), np.array(table.get_tensor())) for table in self._sparse_sums(phase)])
        self._add_up(phase, rows)
        if self.updates[phase].global_block().ops:
            needed = {name: value for name, value in feeds[0].items() if name in phase.read_by_update}
            values = dict(zip(late, map(as_portable, self._run(self.updates[phase], needed, late))))
            results = [{**result, **values} for result in results]
        return results

    def run(self, feed: Any, fetches: list[str], is_merged: bool) -> list[Any]:
        feeds = self._feeds(feed)[self.share.start : self.share.stop]
        writers = {
            name: p for p in self.phases for name in fetches if name in p.computed or name in p.updated
        }
        results: list[dict[str, Any]] = [{} for _ in feeds]
        for phase in self.phases:
            own = [name for name in fetches if writers.get(name, self.phases[-1]) is phase]
            for result, values in zip(results, self._run_phase(phase, feeds, own)):
                result.update(values)
        if self.workers and len(self.share) < self.count:
            results = self.workers.gather(results)
        if not is_merged:
            return [[join_results([result[name]]) for result in results] for name in fetches]
        return [join_results([result[name] for result in results]) for name in fetches]


class CompiledProgram(paddle.static.CompiledProgram):
    """It still has `with_data_parallel`. Run it with the Executor of this module."""

    is_data_parallel = False
    steps: DeviceSteps | None = None
    share_vars_from: CompiledProgram | None = None

    def with_data_parallel(
        self,
        loss_name: str | None = None,
        build_strategy: Any = None,
        exec_strategy: Any = None,
        share_vars_from: CompiledProgram | None = None,
        places: Any = None,
    ) -> CompiledProgram:
        self._build_strategy: Any = build_strategy or self._build_strategy or paddle.static.BuildStrategy()
        self.is_data_parallel, self.share_vars_from, self.places = True, share_vars_from, places
        # What is added to the program from now on is no part of a step.
        program = self._program or paddle.base.framework.IrGraph(self._graph).to_program()
        self.snapshot = program.clone()
        return self

    def count_devices(self, place: Any) -> int:
        if self.places is not None:
            return len(self.places) if isinstance(self.places, (list, tuple)) else 1
        if self.share_vars_from:
            return self.share_vars_from.count_devices(place)
        if not isinstance(place, paddle.CUDAPlace):
            return len(paddle.static.cpu_places())
        # A script that knows of the other trainers counts only its own GPUs.
        return len(paddle.static.cuda_places() if self._build_strategy.num_trainers > 1 else cuda_places())

    def steps_on(self, executor: Any, scope: Any) -> DeviceSteps | None:
        """None where one plain run is the whole step."""
        if self.is_data_parallel and not self.steps:
            strategy = self._build_strategy
            shares = self.count_devices(executor.place) * strategy.num_trainers
            is_fed = strategy.gradient_scale_strategy.name == "Customized"
            if shares > 1 or is_fed or paddle.distributed.get_world_size() > 1:
                self.steps = DeviceSteps(self, executor, scope)
        return self.steps


class ParallelExecutor:
    """An executor that is tied to one data-parallel program."""

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Any = None,
        share_vars_from: ParallelExecutor | None = None,
        exec_strategy: Any = None,
        build_strategy: Any = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Any = None,
    ) -> None:
        strategy = build_strategy or paddle.static.BuildStrategy()
        strategy.num_trainers = max(strategy.num_trainers, num_trainers)
        self.executor = Executor(paddle.static.cuda_places()[0] if use_cuda else paddle.CPUPlace())
        self.program: CompiledProgram = CompiledProgram(main_program or paddle.static.default_main_program())
        shared = share_vars_from.program if share_vars_from else None
        self.program.with_data_parallel(loss_name, strategy, share_vars_from=shared)
        self.scope: Any = share_vars_from.scope if share_vars_from else scope or paddle.static.global_scope()
        self.device_count = self.program.count_devices(self.executor.place)

    def run(self, fetch_list: Any, feed: Any = None, feed_dict: Any = None, return_numpy: bool = True) -> Any:
        return self.executor.run(self.program, feed, fetch_list, scope=self.scope, return_numpy=return_numpy)

    def drop_local_exe_scopes(self) -> None:
        """Nothing is left to do: 2.x frees temporary results as it goes."""
