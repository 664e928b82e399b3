"""What the real 1.8.5 and 2.6.2 contain, from the snapshots that scripts/generate_signatures.py writes."""

import json
from functools import cached_property
from importlib.resources import files

from ..syntax.binder import Signature


class Snapshot:
    def __init__(self, version: str) -> None:
        self.version = version
        data = json.loads(files(__name__).joinpath(f"paddle-{version}.json").read_bytes())
        self._modules: dict[str, str | None] = data["modules"]
        self._aliases: dict[str, str] = data["aliases"]
        self._signatures: dict[str, str | None] = data["signatures"]
        self._operators: dict[str, str] = data["operators"]

    def __contains__(self, name: str) -> bool:
        return name in self._signatures or name in self._modules

    @property
    def names(self) -> list[str]:
        return [*self._signatures]

    def is_module(self, name: str) -> bool:
        """A function can hide the module that it is named after, as `fluid.data` does."""
        return name in self._modules and name not in self._signatures

    def canonical(self, dotted: str) -> str:
        """The one name that an object goes by, however it was reached. Unknown parts stay as they are."""
        name, *parts = dotted.split(".")
        for part in parts:
            name = self.member(name, part)
        return name

    def member(self, owner: str, name: str) -> str:
        return self._aliases.get(f"{owner}.{name}", f"{owner}.{name}")

    def operator(self, name: str) -> set[str] | None:
        """The names of the operator's inputs, outputs and attributes. None if there is no such operator."""
        return set(self._operators[name].split()) if name in self._operators else None

    def spelled(self, ending: str) -> set[str]:
        """The objects that have an alias which ends in this way."""
        return {name for alias, name in self._aliases.items() if alias.endswith(f".{ending}")}

    def signature(self, name: str) -> Signature | None:
        text = self._signatures.get(name)
        return None if text is None else Signature.parse(text)

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members: dict[str, list[str]] = {}
        for path in (*self._modules, *self._aliases, *self._signatures):
            owner, _, name = path.rpartition(".")
            members.setdefault(owner, []).append(name)
        return members

    def exports(self, module: str) -> list[str]:
        """The names that `from module import *` binds."""
        listed = self._modules.get(module)
        if listed is not None:
            return listed.split()
        return self.public_members(module)

    def documented(self) -> set[str]:
        """Whatever some module lists in its `__all__`, other than modules."""
        names = (
            self.member(m, name) for m, listed in self._modules.items() for name in (listed or "").split()
        )
        return {name for name in names if name in self._signatures and is_legacy(name)}

    def public_members(self, module: str) -> list[str]:
        return sorted({name for name in self._members.get(module, ()) if not name.startswith("_")})


OLD = Snapshot("1.8.5")
NEW = Snapshot("2.6.2")

# Packages of 1.8.5 that 2.6.2 lacks. The first is where rule names start.
FLUID = "paddle.fluid"
_GONE = (
    FLUID,
    *"""
    paddle.compat paddle.dataset.mq2007 paddle.dataset.sentiment paddle.distributed.fs_wrapper
    paddle.incubate.hapi paddle.utils.Ploter paddle.utils.plot paddle.v2
    """.split(),
)
_INSIDE_GONE = tuple(f"{package}." for package in _GONE)


def is_legacy(name: str) -> bool:
    return name in _GONE or name.startswith(_INSIDE_GONE)
