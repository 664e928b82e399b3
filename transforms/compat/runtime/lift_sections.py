"""A program as a list of functions that run eagerly, one after the other, on every batch."""

from __future__ import annotations

import collections
import contextlib
import copy
import functools
import operator
import sys
import threading
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import paddle

from .arithmetic import operate
from .basics import Tensor
from .lift_lazy import (
    BuilderCall,
    current_call,
    in_static_program,
    is_handle,
    new_layer,
    sublayer_key,
    with_forward,
)
from .lift_training import example_input, with_batch_axis
from .lift_values import StoredTensor, TensorWalk, overwrite

# The shape of the zeros that an input is built with, by its name. Fill it in where an error asks for it.
EXAMPLE_SHAPES: dict[str, list[int]] = {}
# Programs that share a parameter each have their own value of these.
PARAMETER_OPTIONS = ("stop_gradient", "optimize_attr", "regularizer")


def defaults() -> Any:
    """The current programs and weights. They are kept where every copy of this module finds them."""
    shared = vars(threading.main_thread())
    if "eager_defaults" not in shared:
        shared["eager_defaults"] = types.SimpleNamespace(
            main=EagerProgram(), startup=EagerProgram(), weights=Weights(), is_updating=False
        )
    return shared["eager_defaults"]


def main_program() -> Any:
    run = current_run()
    return run.program if run else defaults().main


def startup_program() -> Any:
    return defaults().startup


def current_weights() -> Any:
    return defaults().weights


def current_run() -> Any:
    return getattr(current_call(), "run", None)


@contextlib.contextmanager
def adding_to(main_program: Any, startup_program: Any = None) -> Iterator[None]:
    """The sections and inputs in this block belong to `main_program`."""
    if current_run():
        raise RuntimeError("A section cannot change programs. Call its function directly, not as a section.")
    state = defaults()
    before = state.main, state.startup
    state.main, state.startup = main_program, startup_program or state.startup
    try:
        yield
    finally:
        state.main, state.startup = before


@contextlib.contextmanager
def using_weights(scope: Any) -> Iterator[None]:
    state = defaults()
    before, state.weights = state.weights, scope or state.weights
    try:
        yield
    finally:
        state.weights = before


@contextlib.contextmanager
def part_of_update() -> Iterator[None]:
    """This block belongs to the optimizer, so a test clone that is made after `minimize` leaves it out."""
    state = defaults()
    before, state.is_updating = state.is_updating, True
    try:
        with paddle.no_grad():
            yield
    finally:
        state.is_updating = before


class Weights(paddle.nn.Layer):
    """The sublayers of all programs, and their counters and moments, by their 1.x names."""

    def __init__(self) -> None:
        super().__init__()
        self._sublayer_names: dict[Any, str] = {}
        self.parameters_by_name: dict[str, Any] = {}
        self.other_state: dict[str, Any] = {}
        self.optimizers: dict[Any, Any] = {}
        self.moments: set[str] = set()
        self.built: set[Any] = set()
        # What a startup program or a checkpoint has set already
        self.started: set[str] = set()
        # The parameters that share their memory with a result
        self.viewed: set[str] = set()

    def tensor(self, name: str) -> Tensor:
        return self.parameters_by_name.get(name, self.other_state.get(name))

    def for_sections(self, name: str) -> Tensor:
        """In an export, what is no parameter becomes a constant."""
        is_constant = name in self.other_state and not paddle.in_dynamic_mode()
        return paddle.assign(self.tensor(name).numpy()) if is_constant else self.tensor(name)

    def holds(self, tensor: Tensor) -> bool:
        return bool(tensor.persistable) and self.tensor(tensor.name) is tensor

    def options_of(self, name: str) -> dict[str, Any]:
        return {key: copy.copy(getattr(self.tensor(name), key)) for key in PARAMETER_OPTIONS}

    def set_options(self, options: dict[str, dict[str, Any]]) -> None:
        for name in options.keys() & self.parameters_by_name.keys():
            for key, value in options[name].items():
                setattr(self.parameters_by_name[name], key, value)

    def move_to(self, device: str) -> None:
        """1.x chose the device after the network was built. Tensors move, and stay the same objects."""
        for tensor in [*self.parameters_by_name.values(), *self.other_state.values()]:
            moved = tensor.cpu() if device == "cpu" else tensor.cuda(int(device.partition(":")[2]))
            tensor.get_tensor()._share_data_with(moved.get_tensor())

    def take_from(self, other: Weights) -> None:
        """A graph's parameters came to be in the scope that first ran it, wherever it was built."""
        if not (self.built or other.started):
            own = dict(self.__dict__)
            self.__dict__.update(other.__dict__)
            other.__dict__.update(own)
            self.move_to(paddle.get_device())
            for part in self.built:
                part.weights = self

    def find_var(self, name: str) -> StoredTensor | None:
        return None if self.tensor(name) is None else StoredTensor(self.tensor(name))

    def var(self, name: str) -> StoredTensor:
        if self.tensor(name) is None:
            raise KeyError(f"No program has made {name} here. Run its startup program first.")
        return StoredTensor(self.tensor(name))


class TensorHandle:
    """Stands for a tensor outside the sections: an input, a result to fetch, or a parameter."""

    def __init__(
        self, program: Any, name: str, shape: Any, dtype: Any, role: str, lod_level: int = 0
    ) -> None:
        vars(self).update(program=program, name=name, shape=tuple(shape), dtype=dtype, role=role)
        vars(self).update(lod_level=lod_level, persistable=role in ("parameter", "state"))
        if role == "input":
            self.stop_gradient = True
        elif role == "result":  # Its open sizes are found when they are asked for.
            vars(self)["example_shape"] = vars(self).pop("shape")

    def __getattr__(self, name: str) -> Any:
        if name == "block":
            return self.program
        if name == "shape" and "example_shape" in vars(self):
            return self.program.open_shape(self)
        if vars(self).get("role") == "parameter" and not name.startswith("_"):
            return getattr(self._parameter(), name)
        raise AttributeError(f"`{name}` needs a real tensor. Use it inside a fluid_compat.section.")

    def __setattr__(self, name: str, value: Any) -> None:
        if self.role == "parameter":
            setattr(self._parameter(), name, value)
            self.program.parameter_options[self.name] = current_weights().options_of(self.name)
        elif self.role == "result" and name == "stop_gradient":
            section(set_stop_gradient, self, value)
        else:
            vars(self)[name] = value

    def _parameter(self) -> Tensor:
        if current_weights().tensor(self.name) is None:
            self.program.build(current_weights())
        current_weights().set_options({self.name: self.program.parameter_options.get(self.name, {})})
        return current_weights().tensor(self.name)

    def __repr__(self) -> str:
        return f"<{self.role} {self.name}, without a value here>"

    def _apply(self, function: Any, *operands: Any) -> Any:
        if current_run():
            raise TypeError(f"{self} is used in a section.")
        return section(function, *operands)

    def __getitem__(self, index: Any) -> Any:
        return self._apply(operator.getitem, self, index)

    def astype(self, dtype: Any) -> Any:
        return self._apply(paddle.cast, self, dtype)

    def _operator(symbol: Any) -> Any:
        return lambda self, other: self._apply(operate, self, symbol, other)

    def _reflected(symbol: Any) -> Any:
        return lambda self, other: self._apply(operate, other, symbol, self)

    def __neg__(self) -> Any:
        return self._apply(operator.neg, self)

    __add__, __sub__, __mul__, __truediv__, __pow__ = map(_operator, ("+", "-", "*", "/", "**"))
    __radd__, __rsub__, __rmul__, __rtruediv__, __rpow__ = map(_reflected, ("+", "-", "*", "/", "**"))
    __floordiv__, __mod__, __lt__, __le__, __gt__, __ge__ = map(_operator, ("//", "%", "<", "<=", ">", ">="))
    __iter__ = None  # Else Python would index it without end.


class Section:
    """A function, with its arguments as they were when it was added."""

    def __init__(self, program: Any, call: Any) -> None:
        self.program, self.call = program, TensorWalk(lambda value, _: value, copies=True)(call)
        self.weights = current_weights()  # Where its sublayers were made, or have moved to
        # Without the prefix, a function called `fc` would take the number of a layer.
        name = getattr(call[0], "__name__", "call").strip("<>")
        self.stem = paddle.utils.unique_name.generate(f"section.{name}")
        self.is_new, self.is_updating = True, defaults().is_updating
        # That of its first call, whose variables give the results their names
        self.frame: Any = None
        # Names, loaders and random numbers, which only the first call works out
        self.memory: dict[Any, list[Any]] = collections.defaultdict(list)
        self.result_names: dict[tuple[Any, ...], str] = {}
        self.layers: dict[Any, None] = {}
        # How to make the first value of each parameter and counter
        self.initializers: dict[str, Callable[[], Tensor]] = {}
        self.updates = 0
        # The parameters that it updates, with the options that they had at `minimize`
        self.trained: dict[str, dict[str, Any]] = {}
        self.counter_steps: dict[str, int] = {}
        self.takes_gradients = self.touches_tensors = self.has_branches = False
        self.reads_shapes = self.loses_sizes = False


class SectionCall(BuilderCall):
    """One call of a section, in which the `lazy_*` functions find their sublayers."""

    def __init__(self, run: Run, section: Section) -> None:
        self.run, self.section, self.owner, self.training = run, section, run.weights, run.training
        self.numbered = []
        self.counts = collections.Counter()

    def remembered(self, key: Any, compute: Callable[[], Any]) -> Any:
        recorded, index = self.section.memory[key], self.counts[key]
        self.counts[key] += 1
        if index == len(recorded):
            recorded.append(compute())
        return recorded[index]

    def unique(self, stem: str) -> str:
        return str(self.remembered(stem, lambda: self._new_name(stem)))

    def _new_name(self, stem: str) -> str:
        name: str = paddle.utils.unique_name.generate(stem)
        if name in self.run.program.given_names:
            warnings.warn(
                "A unique_name.guard gives layers the same names twice in one program. In the graph, the "
                "second results then overwrote the first. They now stay apart, so the numbers can differ.",
                stacklevel=1,
            )
        self.run.program.given_names |= {name}
        return name

    def sublayer(self, kind: Any, dtype: Any, /, *args: Any, **kwargs: Any) -> Any:
        key, known = sublayer_key(kind, args, kwargs), self.owner._sublayer_names
        code = getattr(self.section.call[0], "__code__", None)
        for frame, _ in traceback.walk_stack(None) if self.section.is_new else ():
            self.section.frame = frame if frame.f_code is code else self.section.frame
        if key not in self.section.layers and (not self.run.is_example or self.run.growth != (1, 1)):
            raise RuntimeError(
                f"This batch asks for a {key[0]}{key[1]} with the parameters {key[2:]}, which the section "
                "did not make at first. If a width depends on an open size, give the real shape of the "
                "input in fluid_compat.EXAMPLE_SHAPES. Otherwise, make every call reach the same layers."
            )
        make = functools.partial(new_layer, kind, dtype, args, kwargs)
        if key not in known:
            self._add(key, self._in_place_of_others(make()))
        layer = self.owner._sub_layers[known[key]]
        vars(layer)["training"] = self.training
        if self.run.is_example:
            self.section.layers[key] = None
            for slot, parameter in layer.named_parameters():
                first_value = functools.partial(lambda slot: getattr(make(), slot), slot)
                self.section.initializers.setdefault(parameter.name, first_value)
        for attr in (*args, *kwargs.values()) if self.section.is_new else ():
            if isinstance(attr, paddle.ParamAttr) and attr.name in self.owner.parameters_by_name:
                values = not attr.trainable, {"learning_rate": attr.learning_rate}, attr.regularizer
                self.owner.set_options({attr.name: dict(zip(PARAMETER_OPTIONS, values))})
        return layer

    def _in_place_of_others(self, layer: Any) -> Any:
        """A later network may use a name again, with another shape."""
        for parameter in layer.parameters():
            other = self.owner.parameters_by_name.get(parameter.name)
            is_own = parameter.name in self.section.initializers
            if other is not None and other.shape != parameter.shape and not is_own:
                del self.owner.parameters_by_name[parameter.name]
        return layer

    def _unused(self, name: str) -> str:
        return name

    def state(self, name: str, first_value: Callable[[], Tensor]) -> Tensor:
        """A tensor that is kept from run to run, and is no parameter."""
        self.section.initializers.setdefault(name, first_value)
        if name not in self.owner.other_state:
            tensor = self.owner.other_state[name] = first_value()
            tensor.name, tensor.persistable = name, True
        return self.owner.for_sections(name)


class Guess(NamedTuple):
    """The sizes of the zeros. `stretched` inputs, such as labels of steps, have `factor` rows a sample."""

    rows: int = 2
    is_even: bool = False  # Sequences are as long in every input.
    stretched: tuple[str, ...] = ()
    factor: int = 1


class Run:
    """One pass through a program. Without `values` it works on zeros, only to make the sublayers."""

    def __init__(self, program: Any, weights: Weights, values: dict[str, Tensor] | None = None) -> None:
        self.program, self.weights, self.is_example = program, weights, values is None
        self.values = dict(values or {})
        self.training = self.updates = not (self.is_example or program.is_test)
        self.unfed: set[str] = set()
        # The lengths of the sequences in each input that has them
        self.lengths: dict[Any, Tensor] = {}
        self.moved_counters: set[str] = set()
        self.own_gradients: dict[int, Tensor] = {}
        # The results whose gradients are fetched
        self.watched: set[str] = set()
        self.losses: dict[Section, Tensor] = {}
        # The tensors that were told to stop their gradient, and whether one got a gradient all the same
        self.stopped: list[Tensor] = []
        self.stopped_late: list[bool] = []
        self.guess = program.guess
        # By what an example multiplies its batch size and its other open sizes
        self.growth = 1, 1
        # Whether the sizes that the graph lost grow too
        self.grows_lost_sizes = False
        # An example that records gradients, to find the parameters that a loss reaches through any branch
        self.is_tracing = False

    @property
    def is_left_out(self) -> bool:
        """Whether the code that is running belongs to an update that this program has lost."""
        return bool(self.program.lost_updates and defaults().is_updating)

    def value_of(self, handle: Any) -> Any:
        """Without a value it stays a handle, which raises if it is computed with."""
        if handle.role in ("parameter", "state"):
            tensor = self.weights.for_sections(handle.name)
            return handle if tensor is None else tensor
        if handle.role == "input" and handle.name not in self.values:
            if not self.is_example:
                self.unfed.add(handle.name)
                return handle
            self.add_example(handle)
        return self.values.get(handle.name, handle)

    def add_example(self, handle: Any) -> None:
        rows, is_even, stretched, factor = self.guess
        shape = EXAMPLE_SHAPES.get(handle.name, handle.shape)
        if rows == 1:  # Any product of open sizes is then 1 too.
            shape = [*shape[:1], *map(abs, shape[1:])]
        more_rows, more = self.growth
        if handle.lod_level:
            length = 1 if rows == 1 else 2 if is_even else 2 + len(self.lengths)
            length = EXAMPLE_SHAPES[handle.name][0] // rows if handle.name in EXAMPLE_SHAPES else length
            self.lengths[handle.name] = paddle.full([rows * more_rows], length * more, "int64")
            rows, more_rows = rows * length, more_rows * more
        zeros = example_input(shape, handle.dtype, rows * factor ** (handle.name in stretched))
        times = [(more if axis else more_rows) if size < 0 else 1 for axis, size in enumerate(handle.shape)]
        if max(times, default=1) > 1:
            zeros = paddle.zeros([size * n for size, n in zip(zeros.shape, times)], handle.dtype)
        self.values[handle.name] = zeros
        if self.is_example:
            self.values[handle.name].name = handle.name

    def call(self, section: Section, function: Any, args: Any, kwargs: Any) -> Any:
        thread = vars(threading.current_thread())
        outer, thread["builder_call"] = current_call(), SectionCall(self, section)
        state, moments = self.weights.other_state, self.weights.moments
        before = {name: state[name].numpy() for name in state.keys() - moments} if self.is_example else {}
        gradients = paddle.no_grad if self.is_example and not self.is_tracing else contextlib.nullcontext
        try:
            with gradients(), part_of_update() if section.is_updating else contextlib.nullcontext():
                return function(*args, **kwargs)
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            if self.unfed and ("TensorHandle" in str(error) or "section" in str(error)):
                raise ValueError(
                    f"The program needs one of the unfed inputs {sorted(self.unfed)}."
                ) from error
            if "Type promotion only support" in str(error):
                raise TypeError(
                    "Paddle 3 refuses the operator above, between two kinds of number. 1.x cast the right "
                    "operand to the type of the left one: write `x * y.astype(x.dtype)` there."
                ) from error
            raise
        finally:
            thread["builder_call"] = outer
            for name in state.keys() - moments if self.is_example else ():
                overwrite(state[name], before[name] if name in before else section.initializers[name]())

    def through(self, sections: list[Section]) -> Run:
        for part in sections:
            call = TensorWalk(lambda value, _: self.value_of(value), copies=True)(part.call)
            result = self.call(part, *call)

            def keep(tensor: Any, path: tuple[Any, ...], names: Any = part.result_names) -> Any:
                if path in names:
                    self.values[names[path]] = tensor
                    if names[path] in self.watched and not tensor.stop_gradient:
                        tensor.retain_grads()
                return tensor

            TensorWalk(keep)((result, call))
            self.weights.built.add(part)
        return self

    def add(self, part: Section, call: Any) -> Any:
        """A section's first call. It works on the caller's own objects, and leaves handles in them."""
        handles: dict[int, tuple[Any, Any]] = {}

        def to_tensor(handle: Any, path: tuple[Any, ...]) -> Any:
            if not is_handle(handle):
                raise TypeError(f"{part.stem} is given a tensor that was computed outside the sections.")
            tensor = self.value_of(handle)
            if handle.role == "result" and tensor is not handle:
                tensor = tensor.detach()  # Results of two programs can have one name.
            handles[id(tensor)] = tensor, handle
            return tensor

        def to_handle(tensor: Any, path: tuple[Any, ...]) -> Any:
            if id(tensor) not in handles and not is_handle(tensor):
                handles[id(tensor)] = tensor, self._new_handle(part, tensor, path)
            return handles[id(tensor)][1] if id(tensor) in handles else tensor

        walk, known = TensorWalk(to_tensor), len(self.values)
        options = self.program.parameter_options
        self.weights.set_options(options)
        try:
            call = walk(call)
            result = TensorWalk(to_handle)((self.call(part, *call), call))[0]
        except BaseException:
            walk.undo()
            raise
        part.touches_tensors = bool(handles) or len(self.values) > known
        part.is_new, part.frame = False, None
        parameters = {*options, *part.initializers} & self.weights.parameters_by_name.keys()
        options.update({name: self.weights.options_of(name) for name in parameters})
        return result

    def _new_handle(self, part: Section, tensor: Tensor, path: tuple[Any, ...]) -> Any:
        if self.weights.holds(tensor):
            return self.program.handle_of_state(tensor.name, self.weights)
        own_name = tensor.name
        if own_name in self.program.handles and self.values.get(own_name) is tensor:
            return self.program.handles[own_name]
        parameters = self.weights.parameters_by_name
        self.weights.viewed.update(n for n in parameters if tensor._is_shared_buffer_with(parameters[n]))
        # A script may fetch from one program by the name that the same builder gave in another.
        variables = [name for name, value in getattr(part.frame, "f_locals", {}).items() if value is tensor]
        name = part.result_names[path] = ".".join([part.stem, *(variables[:1] or map(str, path[1:]))])
        handle = TensorHandle(self.program, name, tensor.shape, tensor.dtype, "result")
        # The section may have noted `tensor.name`, to fetch it by.
        self.program.handles[name] = self.program.handles[own_name] = handle
        self.values[name] = tensor
        return handle


def batch_sizes_near(call: Any) -> list[int]:
    """The numbers that a section's arguments, their attributes and the script's globals call a batch size."""
    walk = TensorWalk(lambda value, _: value)
    walk((call, list(vars(sys.modules["__main__"]).values())[-100:]))
    tables = [call[2], *(content for _, content in walk.contents), vars(sys.modules["__main__"])]
    named = [item for table in tables if isinstance(table, dict) for item in table.items()]
    sizes = [size for name, size in named if "batch" in str(name).lower() and type(size) is int]
    return [size for size in sizes + [n for n in call[1] if type(n) is int] if 2 < size <= 1024]


def section(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Adds `function(*args, **kwargs)` to the current program, which calls it again on every batch.

    It is first called now, on zeros, to make its sublayers. That call's result comes back, with a handle in
    the place of each tensor. Later calls get copies of the arguments, with the tensors of their batch.
    """
    if current_call() or in_static_program():
        return function(*args, **kwargs)
    return main_program().add((function, args, kwargs))


def own_section(function: Any) -> Any:
    """Lets a function be called outside the sections too, where it becomes one."""
    return functools.wraps(function)(lambda *args, **kwargs: section(function, *args, **kwargs))


def section_input(
    name: str,
    shape: Any,
    dtype: Any = None,
    lod_level: int = 0,
) -> Any:
    """Declares an input of the current program. In a section it gives what was fed."""
    program, run = main_program(), current_run()
    if run is None or (run.is_example and run.growth == (1, 1)):
        sizes = [-1 if size is None else size for size in shape]
        program.handles[name] = TensorHandle(program, name, sizes, dtype or "float32", "input", lod_level)
    return run.value_of(program.handles[name]) if run else program.handles[name]


def batched_input(
    name: str,
    shape: Any,
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: Any = None,
    stop_gradient: bool = True,
) -> Any:
    """An input whose shape gains a batch axis, unless it has an open one already."""
    declared = section_input(name, with_batch_axis(shape) if append_batch_size else shape, dtype, lod_level)
    if not stop_gradient:
        declared.stop_gradient = False
    return declared


def set_stop_gradient(tensor: Tensor, stop: bool) -> None:
    """`tensor.stop_gradient = stop`. As in a graph, it also holds for what has been computed from it."""
    run = current_run()
    if run and stop and paddle.in_dynamic_mode() and paddle.is_tensor(tensor) and not tensor.is_leaf:
        run.stopped.append(tensor)
        if not tensor.stop_gradient:
            tensor.register_hook(lambda _, found=run.stopped_late: found.append(True))
    tensor.stop_gradient = stop


def name_to_fetch(tensor: Any) -> str:
    """`tensor.name`, as a name that is the same on every batch and can be fetched."""
    call: Any = current_call()
    if not (current_run() and paddle.is_tensor(tensor) and paddle.in_dynamic_mode()):
        return str(tensor.name)
    run = call.run
    if run.weights.holds(tensor) or run.values.get(tensor.name) is tensor:
        return str(tensor.name)
    name: str = call.unique("named_result")
    run.values[name] = tensor
    run.program.handles.setdefault(
        name, TensorHandle(run.program, name, tensor.shape, tensor.dtype, "result")
    )
    return name


def as_built(read: Callable[[], Any]) -> Any:
    """What `read()` gave when the section was added. A graph never saw a later change of a setting."""
    call: Any = current_call()
    if not current_run():
        return read()
    value = read()
    found: dict[int, Any] = {}
    copied = TensorWalk(lambda tensor, _: found.setdefault(id(tensor), tensor), copies=True)(value)
    # A real tensor was put there by an earlier section, which does so again on every batch.
    first = call.remembered(read.__code__, lambda: [copied] * all(map(is_handle, found.values())))
    walk = TensorWalk(lambda tensor, _: call.run.value_of(tensor) if is_handle(tensor) else tensor, True)
    return walk(first[0] if first else value)


def with_open_sizes(first: Any, other: Any) -> list[int]:
    """A size that is not the same on two batches is -1 in a graph."""
    return [a if a == b else -1 for a, b in zip(first, other)] if len(first) == len(other) else list(first)


def graph_shape(x: Any) -> Any:
    """`x.shape` as the graph had it, with -1 for a size that varies. `x.shape` itself has the real sizes."""
    call: Any = current_call()
    if not (current_run() and paddle.is_tensor(x) and paddle.in_dynamic_mode()):
        return x.shape
    caller, run = sys._getframe(1), call.run
    key = "shape", caller.f_code, caller.f_lasti
    # A loop of the graph may go round more often than it did on the zeros.
    earlier = [] if call.section.is_new else call.section.memory[key]
    sizes = call.remembered(key, lambda: earlier[-1] if earlier else list(x.shape))
    call.section.reads_shapes = True
    inputs = [h for h in run.program.handles.values() if h.role == "input" and h.name in run.values]
    # 1.x let a smaller last batch through, and the graph went on with the declared size.
    if all(a in (-1, b) for h in inputs for a, b in zip(h.shape, run.values[h.name].shape)):
        sizes[:] = with_open_sizes(sizes, x.shape)
    return tuple(sizes)


def graph_reshape(x: Tensor, shape: Any, name: str | None = None) -> Tensor:
    """paddle.reshape, which tells `graph_shape` of the sizes that the graph could not work out.

    One run on zeros doubles those, which shows all that follows from them.
    """
    call: Any = current_call()
    if not (current_run() and call.run.is_example and paddle.in_dynamic_mode()):
        return paddle.reshape(x, shape, name)
    call.section.loses_sizes = True
    given, usual = call.remembered("reshaped", lambda: [x.shape, paddle.reshape(x, shape).shape])
    if not call.run.grows_lost_sizes:
        return paddle.reshape(x, shape, name)
    is_open = x.shape != given or any(map(paddle.is_tensor, shape))
    sizes = [
        usual[axis] * (1 + is_open) if paddle.is_tensor(size) or size == -1 else size or x.shape[axis]
        for axis, size in enumerate(shape)
    ]
    return paddle.zeros(sizes, x.dtype)


class EagerProgram:
    """The sections that one run calls, and the inputs and results that it knows by name."""

    is_shared_by_runs = True

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.handles: dict[str, Any] = {}
        self.loaders: list[Any] = []
        # For a startup program: the sections whose parameters it sets to their first values
        self.started_sections: list[Section] = []
        self.is_test, self.lost_updates, self.seed = False, False, 0
        self.parameter_options: dict[str, dict[str, Any]] = {}
        self.gradient_clip: tuple[Any, list[str]] = None, []
        # Weight decay makes the gradient of a sparse embedding dense, and Paddle's Adam wants it so at once.
        self.decayed: frozenset[str] = frozenset()
        self.given_names: frozenset[str] = frozenset()
        self.guess = Guess()
        self._example: Run | None = None
        self._larger: dict[int, list[Run]] = {}

    @property
    def random_seed(self) -> int:
        return self.seed

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        self.seed = seed
        if seed:
            paddle.seed(seed)

    def add(self, call: Any) -> Any:
        """Until a program has run, its sublayers stay together, whichever weights are the current ones."""
        last = self.sections[-1] if self.sections else None
        is_fresh = last and last in last.weights.built and not last.weights.started
        with using_weights(last.weights if last and is_fresh else None):
            return self._add(call)

    def _add(self, call: Any) -> Any:
        part, weights = Section(self, call), current_weights()
        errors: list[Exception] = []
        guesses = [self.guess]
        for guess in guesses:
            self.guess = guess
            try:
                if errors or self._example is None or self._example.weights is not weights:
                    self._example = Run(self, weights).through(self.sections)
                result = self._example.add(part, call)
                break
            except (ValueError, RuntimeError, IndexError, AssertionError) as error:
                if not any(handle.role == "input" for handle in self.handles.values()):
                    raise
                errors.append(error)
                part.layers, part.initializers, part.trained, part.updates = {}, {}, {}, 0
                for other in (*self.sections, part):
                    other.memory.pop("reshaped", None)
                guesses += [other for other in self._guesses(call) if other not in guesses]
        else:
            self.guess, self._example = guesses[0], None
            shapes = {h.name: list(h.shape) for h in self.handles.values() if h.role == "input"}
            raise RuntimeError(
                f"{part.stem} fails on zeros of guessed sizes. If the cause above is a shape, give the real "
                f"ones of a batch in fluid_compat.EXAMPLE_SHAPES. The inputs are {shapes}."
            ) from errors[0]
        if part.touches_tensors or part.initializers:  # Else it only set things up, which is done now.
            self.sections.append(part)
            startup_program().started_sections.append(part)
        weights.built.add(part)
        if part.updates and any(other.has_branches for other in self.sections):
            tracing = Run(self, weights)
            tracing.is_tracing = True
            tracing.through(self.sections)
        if part.reads_shapes:
            self._larger_examples()
        return result

    def _larger_examples(self) -> list[Run]:
        """Runs on zeros with other open sizes. They show which sizes follow from those."""
        if len(self.sections) not in self._larger:
            inputs = [handle for handle in self.handles.values() if handle.role == "input"]
            has_others = any(handle.lod_level or -1 in handle.shape[1:] for handle in inputs)
            runs = [run for growth in [(2, 1), (1, 2)][: 1 + has_others] for run in self._grown(growth)]
            if runs and any(part.loses_sizes for part in self.sections):
                runs += self._grown((runs[0].growth[0], runs[-1].growth[1]), with_lost_sizes=True)
            self._larger = {len(self.sections): runs}
        return self._larger[len(self.sections)]

    def _grown(self, growth: tuple[int, int], with_lost_sizes: bool = False) -> list[Run]:
        run = Run(self, self.sections[-1].weights)
        run.growth, run.grows_lost_sizes = growth, with_lost_sizes
        try:
            return [run.through(self.sections)]
        except (ValueError, RuntimeError, IndexError, AssertionError):
            return []  # The network may work with one size only.

    def open_shape(self, result: TensorHandle) -> tuple[int, ...]:
        sizes = list(result.example_shape)
        runs = [
            run for run in ([] if current_run() else self._larger_examples()) if result.name in run.values
        ]
        if sizes[:1] == [self.guess.rows] != [1] and not any(run.growth[0] > 1 for run in runs):
            sizes[0] = -1
        for run in runs:
            sizes = with_open_sizes(sizes, run.values[result.name].shape)
        return tuple(sizes)

    def _guesses(self, call: Any) -> list[Guess]:
        inputs = [handle for handle in self.handles.values() if handle.role == "input"]
        narrow = tuple(handle.name for handle in inputs if handle.shape in ((-1,), (-1, 1)))
        groups = dict.fromkeys([narrow, *((name,) for name in narrow[:4])] if narrow else [])
        factors = dict.fromkeys(size for handle in inputs for size in handle.shape[1:2] if size > 1)
        sizes = list(dict.fromkeys([2, *batch_sizes_near(call)[:6], 1]))
        plain = [Guess(size, True) for size in sizes]
        return plain + [Guess(size, True, g, f) for size in sizes for g in groups for f in list(factors)[:3]]

    def clone(self, for_test: bool = False) -> EagerProgram:
        other = copy.copy(self)
        other.sections, other.handles, other.loaders = [*self.sections], {**self.handles}, [*self.loaders]
        other.started_sections, other._example, other._larger = [*self.started_sections], None, {}
        other.is_test, other.parameter_options = self.is_test or for_test, {**self.parameter_options}
        other.lost_updates = other.is_test and any(part.updates for part in self.sections)
        return other

    def build(self, weights: Weights) -> None:
        """Makes its sublayers in these weights, if they were made in others."""
        for part in self.sections + self.started_sections:
            if part not in weights.built:
                weights.take_from(part.weights)
            if part not in weights.built:
                Run(part.program, weights).through(part.program.sections)

    def start(self, weights: Weights) -> None:
        """As a startup program: sets what has been used or loaded before back to its first values."""
        self.build(weights)
        first_values = {
            n: make for part in self.started_sections[::-1] for n, make in part.initializers.items()
        }
        for name in first_values.keys() & weights.started:
            overwrite(weights.tensor(name), first_values[name]().numpy())
        weights.started.update(first_values)

    def handle_of_state(self, name: str, weights: Weights) -> TensorHandle:
        role = "parameter" if name in weights.parameters_by_name else "state"
        return TensorHandle(self, name, weights.tensor(name).shape, weights.tensor(name).dtype, role)

    def state_names(self) -> list[str]:
        """The names of its parameters, counters and moments. In a section, those that are made by then."""
        call: Any = current_call()
        sections = self.sections + self.started_sections
        if current_run() and call.run.program is self and call.section not in sections:
            sections = [*sections, call.section]
        return list(dict.fromkeys(name for part in sections for name in part.initializers))

    def list_vars(self) -> list[Any]:
        run = current_run()
        weights = run.weights if run else current_weights()
        if run is None:
            self.build(weights)
        names = [name for name in self.state_names() if weights.tensor(name) is not None]
        state = [weights.tensor(name) if run else self.handle_of_state(name, weights) for name in names]
        return state + list(dict.fromkeys(self.handles.values()))

    def all_parameters(self) -> list[Any]:
        run, variables = current_run(), self.list_vars()
        parameters = (run.weights if run else current_weights()).parameters_by_name
        return [variable for variable in variables if variable.name in parameters]

    def iter_parameters(self) -> Iterator[Any]:
        return iter(self.all_parameters())

    @property
    def vars(self) -> dict[str, Any]:
        return {**self.handles, **{variable.name: variable for variable in self.list_vars()}}

    def has_var(self, name: str) -> bool:
        return name in self.vars

    def var(self, name: str) -> Any:
        if not self.has_var(name):
            raise ValueError(f"The program has no input, result or parameter {name}.")
        found, run = self.vars[name], current_run()
        if is_handle(found) and found.role == "result" and not run:  # A clone has results of its own.
            return TensorHandle(self, found.name, found.shape, found.dtype, found.role)
        return run.value_of(found) if run and is_handle(found) else found

    def global_block(self, index: int = 0) -> EagerProgram:
        return self

    block = current_block = global_block
    program = property(global_block)

    def as_layer(self, inputs: Any, outputs: Any) -> Any:
        """A paddle.nn.Layer from these inputs to these outputs, on the weights that the runner trains."""
        layer = ProgramLayer(self, inputs, outputs)
        return with_forward(layer, sum(2 if handle.lod_level else 1 for handle in layer.inputs))


class ProgramLayer(paddle.nn.Layer):
    """A program's network, without its updates. An input with sequences is followed by their lengths."""

    def __init__(self, program: Any, inputs: Any, outputs: Any) -> None:
        super().__init__()
        weights = current_weights()
        program.build(weights)
        self.inputs, self.outputs = (
            tuple(program.var(getattr(value, "name", value)) for value in given)
            for given in (inputs, outputs)
        )
        wanted = {handle.name for handle in self.outputs}
        makers = [i for i, part in enumerate(program.sections) if wanted & set(part.result_names.values())]
        is_all_found = wanted <= {name for part in program.sections for name in part.result_names.values()}
        self.sections = program.sections[: max(makers) + 1] if makers and is_all_found else program.sections
        self.new_run = functools.partial(Run, program, weights)
        for key in (key for part in self.sections for key in part.layers):
            name = weights._sublayer_names[key]
            self.add_sublayer(name, weights._sub_layers[name])

    def compute(self, *tensors: Tensor) -> Any:
        run, given = self.new_run({}), iter(tensors)
        run.training, run.updates = self.training, False
        for handle in self.inputs:
            run.values[handle.name] = next(given)
            if handle.lod_level:
                run.lengths[handle.name] = next(given)
                if handle.shape.count(-1) == 1:  # Ids were fed with or without a last axis of 1.
                    run.values[handle.name] = run.values[handle.name].reshape(handle.shape)
        if self.inputs:
            # What only the loss needs, such as labels, is zeros.
            rows = next(iter(run.lengths.values()), tensors[0]).shape[0]
            run.guess = run.guess._replace(rows=rows, is_even=True) if rows > 0 else run.guess
        for handle in run.program.handles.values():
            if handle.role == "input" and handle.name not in run.values:
                run.add_example(handle)
        run.through(self.sections)
        results = [run.value_of(handle) for handle in self.outputs]
        return results[0] if len(results) == 1 else results
