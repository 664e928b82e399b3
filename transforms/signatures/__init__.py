"""What the real 1.8.5, 2.4.2 and 2.6.2 contain, from the snapshots that the scripts in scripts/ write."""

import json
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from importlib.resources import files

from ..syntax.binder import Signature

# Where rule names start
FLUID = "paddle.fluid"
_BUILDS_OF_CORE = {f"{FLUID}.{name}" for name in ("core_avx", "core_noavx", "libpaddle")}

_OF_TRAINER = "Trainer BeginEpochEvent EndEpochEvent BeginStepEvent EndStepEvent CheckpointConfig"
# Modules that left before 1.8, with their `__all__`
EARLIER_MODULES = {
    f"{FLUID}.{package}{module}": names
    for package in ("", "contrib.")
    for module, names in {"trainer": _OF_TRAINER, "inferencer": "Inferencer"}.items()
}
# Other paths to names that left before 1.8
_EARLIER_ALIASES = {
    f"{FLUID}.FC": f"{FLUID}.dygraph.FC",
    f"{FLUID}.dygraph.nn.FC": f"{FLUID}.dygraph.FC",
    f"{FLUID}.layers.force_init_on_cpu": f"{FLUID}.initializer.force_init_on_cpu",
}


class Snapshot:
    def __init__(self, version: str, more_aliases: Mapping[str, str] = {}) -> None:
        self.version = version
        data = self._data = json.loads(files(__name__).joinpath(f"paddle-{version}.json").read_bytes())
        self._modules: dict[str, str | None] = data["modules"]
        self._aliases: dict[str, str] = {**data["aliases"], **more_aliases}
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
        if owner in _BUILDS_OF_CORE and f"{owner}.{name}" not in self:
            owner = f"{FLUID}.core"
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
        listed = self._modules.get(module, EARLIER_MODULES.get(module))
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


class LateSnapshot(Snapshot):
    """The last release that had fluid. It holds only what 2.6.2 lacks, under 1.8.5's name if there is one."""

    def parameters(self, name: str) -> str | None:
        return self._signatures[name]

    def has_or_holds(self, name: str) -> bool:
        """Whether it has the name, or a class or other object that the name leads into."""
        while name and name not in self:
            name = name.rpartition(".")[0]
        return name in self._signatures

    def drops(self, name: str) -> bool:
        """Whether 2.6.2 lacks the name, or something on the way to it."""
        while name and name not in self and name not in self._aliases:
            name = name.rpartition(".")[0]
        return bool(name)

    def public_name(self, name: str) -> str | None:
        """The documented name that the very same object had then, and still has."""
        return self._data["public_names"].get(name)  # type: ignore[no-any-return]

    def successor(self, name: str) -> str | None:
        """Where 2.6.2 keeps it, taking the same arguments."""
        return self.public_name(name) or self._data["new_homes"].get(name)

    def came_later(self, name: str) -> bool:
        return name in self._added_later or f"{name}.".startswith("paddle.base.")

    @cached_property
    def _added_later(self) -> set[str]:
        return set(self._data["added_later"])

    def change_of(self, name: str) -> tuple[Signature, Signature] | None:
        """The signatures of 2.4.2 and 2.6.2, where the same call can mean something else now."""
        texts = self._data["changed"].get(name)
        return (Signature.parse(texts[0]), Signature.parse(texts[1])) if texts else None

    def needs_import(self, module: str) -> bool:
        """Whether `import paddle` leaves out this home of a successor."""
        return module in self._data["not_loaded"]

    def is_hidden(self, module: str) -> bool:
        """Whether a function has taken this home's dotted name, so that only `from` can reach into it."""
        return module in self._data["hidden"]

    @property
    def raw_operators(self) -> tuple[dict[str, str | None], dict[str, str | None]]:
        """The members of `paddle._C_ops` in 2.4.2 and in 2.6.2, with their parameters where known."""
        old, new = self._data["raw_operators"]
        return old, new

    @cached_property
    def legacy_operators(self) -> set[str]:
        """The members of `paddle._legacy_C_ops` in 2.6.2."""
        return set(self._data["legacy_operators"].split())


OLD = Snapshot("1.8.5", _EARLIER_ALIASES)
LATE = LateSnapshot("2.4.2")
NEW = Snapshot("2.6.2")
ADDED_IN_3 = frozenset(json.loads(files(__name__).joinpath("added-in-3.json").read_bytes()))

# Packages of 1.8.5 that 2.6.2 lacks
_GONE = (
    FLUID,
    *"""
    paddle.compat paddle.dataset.mq2007 paddle.dataset.sentiment paddle.distributed.fs_wrapper
    paddle.incubate.hapi paddle.utils.Ploter paddle.utils.plot paddle.v2
    """.split(),
)
# `paddle.complex` itself is a function now.
_INSIDE_GONE = tuple(f"{package}." for package in (*_GONE, "paddle.complex"))


@lru_cache(maxsize=4096)
def is_legacy(name: str) -> bool:
    """Whether it is a name of an earlier release that 2.6.2 lacks."""
    return name in _GONE or name.startswith(_INSIDE_GONE) or LATE.drops(name)


_LISTED_IN_FULL = re.compile(
    r"paddle(\.(nn(\.(functional|initializer))?|optimizer|static(\.nn)?|io|metric|tensor))?"
    r"\.[^\W_]\w*"
)
_LOADED_ON_DEMAND = {"paddle.cost_model", "paddle.nn.functional.transformer"}


@lru_cache(maxsize=4096)
def part_that_no_release_has(name: str) -> str | None:
    """The start of a name, if no snapshot has it. It is from a preview of 2.0, 2.0 to 2.3, or Paddle 3."""
    listed = _LISTED_IN_FULL.match(name)
    if (
        not listed
        or listed[0] in NEW
        or listed[0] in OLD
        or listed[0] in _LOADED_ON_DEMAND
        or is_legacy(name)
    ):
        return None
    owner, _, member = listed[0].rpartition(".")
    return None if member in NEW.public_members(owner) else listed[0]
