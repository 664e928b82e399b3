"""Fills a template with the arguments of one call, keeping their order of evaluation and their layout."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from ..analysis.project import Call
from ..syntax.binder import NOT_LITERAL, Signature, same_value
from ..syntax.code import Code, is_effect_free, is_plain, literal_code
from ..syntax.editor import Editor
from ..syntax.layout import Item, Layout
from ..syntax.source import children
from .template import Speller, Template


@dataclass(frozen=True)
class _Slot:
    """An argument of a call in the template."""

    value: ast.expr
    name: str | None
    position: int | None
    by_position: bool  # in the template
    origin: int | None  # the user's argument that it holds
    wants_position: bool


class CallRenderer:
    def __init__(self, template: Template, call: Call, derived: Mapping[str, str] | None = None) -> None:
        self._template = template
        self._call = call
        self._derived = derived or {}
        self._with_effect = {
            name for name, given in call.arguments.items() if not is_effect_free(given.value)
        }
        calls = template.source.nodes(ast.Call)
        self._slots = {node: self._arrange(node) for node in calls}
        # The call that holds most of the user's arguments takes over their layout.
        self._heir = max(calls, key=lambda node: len(self._origins_of(node)), default=None)

    def _origins_of(self, node: ast.Call) -> list[int]:
        return [slot.origin for slot, _ in self._slots[node] if slot.origin is not None]

    def _arrange(self, node: ast.Call) -> list[tuple[_Slot, bool]]:
        """The arguments to write, in order, each with whether it goes without a keyword."""
        signature = self._template.signature(node)
        slots = list(self._slots_of(node, signature))
        if signature is None:
            return [(slot, slot.by_position) for slot in slots]
        as_written = sorted((s for s in slots if s.origin is not None), key=lambda slot: slot.origin or 0)
        for index, slot in enumerate(slots):
            if slot.origin is None:
                after = as_written.index(slots[index - 1]) + 1 if index and slot.by_position else 0
                as_written.insert(after if slot.by_position else len(as_written), slot)
        tidy = sorted(as_written, key=lambda s: s.position or 0 if s.wants_position else len(signature.names))
        may_reorder = self._effects(tidy) == self._effects(as_written)
        best = max([as_written, tidy][: 1 + may_reorder], key=_positional_count)
        return [(slot, index < _positional_count(best)) for index, slot in enumerate(best)]

    def _slots_of(self, node: ast.Call, signature: Signature | None) -> Iterator[_Slot]:
        positional = signature.positional if signature else ()
        names = [*positional[: len(node.args)], *[None] * (len(node.args) - len(positional))]
        pairs = [*zip(names, node.args, strict=True), *((k.arg, k.value) for k in node.keywords)]
        for index, (name, value) in enumerate(pairs):
            if signature and name and self._says_default(value, signature.defaults.get(name, NOT_LITERAL)):
                continue
            held = [
                self._call.arguments[p]
                for p in self._template.parameters_in(value)
                if p in self._call.arguments
            ]
            first = min(held, key=lambda argument: argument.index, default=None)
            by_position = index < len(node.args)
            if first is None:
                wants_position = by_position
            else:
                # `input=h` reads better as `h` than as `x=h`.
                wants_position = first.keyword is None or (
                    by_position and index == 0 and first.keyword != name
                )
            position = positional.index(name) if name in positional else index if by_position else None
            yield _Slot(value, name, position, by_position, first.index if first else None, wants_position)

    def _says_default(self, value: ast.expr, new_default: object) -> bool:
        if not isinstance(value, ast.Name) or value not in self._template.placeholders:
            return False
        if value.id in self._derived:
            return self._derived[value.id] == repr(new_default)
        return value.id not in self._call.arguments and same_value(self._call.literal(value.id), new_default)

    def _has_effect(self, parameter: str) -> bool:
        return parameter in self._with_effect

    def _effects(self, slots: list[_Slot]) -> list[str]:
        return [p for slot in slots for p in self._template.parameters_in(slot.value) if self._has_effect(p)]

    def _evaluated(self, node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Name) and node in self._template.placeholders:
            yield node.id
        elif isinstance(node, ast.Call):
            for part in (node.func, *(slot.value for slot, _ in self._slots[node])):
                yield from self._evaluated(part)
        elif node not in self._template.new_names:
            for child in children(node):
                yield from self._evaluated(child)

    @property
    def is_faithful(self) -> bool:
        """Whether each argument that does something is still evaluated once, and in its turn."""
        evaluated = list(self._evaluated(self._template.root))
        arguments = self._call.arguments
        in_order = sorted(filter(self._has_effect, arguments), key=lambda name: arguments[name].index)
        repeated = (name for name, count in Counter(evaluated).items() if count > 1 and name in arguments)
        return in_order == list(filter(self._has_effect, evaluated)) and all(
            is_plain(arguments[name].value) for name in repeated
        )

    def render(self, editor: Editor, spell: Speller, quote: str, shift: int = 0) -> Code:
        """`shift` is how far the start of the call has moved to the right."""
        fill = partial(self._argument, editor=editor, quote=quote)
        return self._template.render(spell, quote, fill, partial(self._write_call, spell=spell, shift=shift))

    def _argument(self, name: ast.Name, editor: Editor, quote: str) -> Code:
        written = self._call.written(name.id)
        code = None if written is None else editor.code(written)
        if name.id in self._derived:
            text = self._derived[name.id].replace("'", quote)
            return Code.parse(text.replace("{}", code.as_atom) if code else text)
        if code is None:
            return literal_code(self._call.literal(name.id), quote)
        return code.standing_alone() if not self._is_bracketed(name) else code

    def _is_bracketed(self, node: ast.expr) -> bool:
        parents = self._template.source.parents
        while node is not self._template.root:
            parent = parents[node]
            if isinstance(parent, ast.keyword | ast.List) or node in getattr(parent, "args", ()):
                return True
            node = parent  # type: ignore[assignment]
        return False

    def _write_call(self, node: ast.Call, own: Editor, spell: Speller, shift: int) -> Code:
        items, taken = [], set[int | None]()
        for slot, by_position in self._slots[node]:
            origin = None if slot.origin in taken else slot.origin
            taken.add(origin)
            is_users = (
                isinstance(slot.value, ast.Name) and origin is not None and slot.value.id not in self._derived
            )
            items.append(
                Item(None if by_position else slot.name, own.code(slot.value).as_argument, origin, is_users)
            )
        callee = own.code(node.func).as_atom
        if node is not self._heir:
            arguments = ", ".join(
                f"{item.keyword}={item.text}" if item.keyword else item.text for item in items
            )
            return Code(f"{callee}({arguments})")
        layout = Layout(self._call.module.source, self._call.node)
        return Code(layout.write(callee, items, shift + self._width_before(node, spell)))

    def _width_before(self, node: ast.Call, spell: Speller) -> int:
        source = self._template.source
        width = source.start(node)
        for name, dotted in self._template.new_names.items():
            if source.end(name) <= source.start(node):
                width += len(spell(dotted)) - len(source.segment(name))
        return width


def _positional_count(slots: list[_Slot]) -> int:
    """How many arguments can go without a keyword: they line up, and so does all before them."""
    lined_up = next((index for index, slot in enumerate(slots) if slot.position != index), len(slots))
    wanted = [
        index for index, slot in enumerate(slots[:lined_up]) if slot.wants_position or slot.name is None
    ]
    return wanted[-1] + 1 if wanted else 0
