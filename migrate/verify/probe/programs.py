"""Reading and editing static programs through their descriptions, which both versions share."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Sequence

from .frames import printed_stack
from .record import Stack
from .runtime import IS_OLD, core, framework

_BACKWARD, _OPTIMIZE, LOSS = 0x1, 0x2, 0x100


def copy_of(program: Any) -> Any:
    return core.ProgramDesc(program.desc)


def program_from(description: Any, like: Any = None) -> Any:
    """`like` is a program that knows which variables are parameters, as a description does not."""
    description.flush()
    program = framework.Program._construct_from_desc(description)
    program._is_probes = True
    if like is not None:
        program._copy_param_info_from(like)
    return program


def blocks(description: Any) -> list[Any]:
    return [description.block(index) for index in range(description.num_blocks())]


def ops_of(block: Any) -> list[Any]:
    return [block.op(index) for index in range(block.op_size())]


def all_ops(description: Any) -> Iterator[Any]:
    return (op for block in blocks(description) for op in ops_of(block))


def attribute(op: Any, name: str, default: Any = None) -> Any:
    return op.attr(name) if op.has_attr(name) else default


def attributes(op: Any) -> dict[str, Any]:
    return {name: op.attr(name) for name in op.attr_names()}


def role(op: Any) -> int:
    return int(attribute(op, "op_role", 0))


def is_forward(op: Any) -> bool:
    return role(op) in (0, LOSS)


def is_backward(op: Any) -> bool:
    return role(op) & (_BACKWARD | _OPTIMIZE) == _BACKWARD


def is_optimizing(op: Any) -> bool:
    return bool(role(op) & _OPTIMIZE)


def updated_by(op: Any) -> str | None:
    """The parameter that an optimizer's operator writes, which may be an `assign` after plain arithmetic."""
    if {"Param", "Grad"} <= set(op.input_names()) and "ParamOut" in op.output_names():
        return str(op.input("Param")[0])
    served = attribute(op, "op_role_var") if role(op) == _OPTIMIZE else None
    return str(served[0]) if served and served[0] in op.output_arg_names() else None


def stack_of(op: Any) -> Stack:
    frames = attribute(op, "op_callstack", [])
    # 1.x lists the innermost frame first.
    return printed_stack("\n".join(frames[::-1] if IS_OLD else frames))


def variable(block: Any, name: str) -> Any:
    return block.find_var_recursive(name.encode())


def is_dense(block: Any, name: str) -> bool:
    found = variable(block, name)
    return found is not None and found.type() == core.VarDesc.VarType.LOD_TENSOR


def declare_like(block: Any, name: str, model: str) -> None:
    declared, like = block.var(name.encode()), variable(block, model)
    declared.set_type(core.VarDesc.VarType.LOD_TENSOR)
    declared.set_dtype(like.dtype())
    declared.set_shape(like.shape())


def keep_ops(block: Any, wanted: Callable[[int, Any], bool]) -> None:
    for index, op in reversed(list(enumerate(ops_of(block)))):
        if not wanted(index, op):
            block._remove_op(index, index + 1)


class Cursor:
    """Inserts operators into a block, one after another, from a position on."""

    def __init__(self, block: Any, position: int) -> None:
        self.block, self._position = block, position

    def insert(self, kind: str, inputs: Sequence[str], outputs: Sequence[str]) -> Any:
        op = self.block._insert_op(self._position)
        self._position += 1
        op.set_type(kind)
        op.set_input("X", list(inputs))
        op.set_output("Out", list(outputs))
        return op

    def call(self, function: Callable[..., Any], inputs: Sequence[str], outputs: Sequence[str] = ()) -> None:
        """Have the executor call `function` with LoDTensors. It returns one for each output."""
        op = self.insert("py_func", inputs, outputs)
        number = core._append_python_callable_object_and_return_id(lambda *args: function(*args) or (None,))
        op._set_attr("forward_callable_id", number)
        op.check_attrs()
