"""What a verification found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Verdict = Literal["same", "differs", "not verified"]


@dataclass(frozen=True)
class Location:
    """`file` is relative to the working folder if it lies there, and `source` is the text of that line."""

    file: str
    line: int
    source: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Divergence:
    """`location` is in the new code. `difference` is relative, and None where no number applies."""

    kind: str
    location: Location | None
    message: str
    difference: float | None = None


@dataclass(frozen=True)
class Failure:
    """A side that raised, hung or died. `cause` is given for errors that are known."""

    side: str
    phase: str
    message: str
    location: Location | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Row:
    """One compared tensor, at its worst step."""

    kind: str
    name: str
    location: Location | None
    shape: tuple[int, ...]
    difference: float
    agrees: bool


@dataclass(frozen=True)
class Coverage:
    """How many lines of the new code differ from the old, and those of them that did not run."""

    rewritten: int
    not_run: tuple[Location, ...]


@dataclass(frozen=True)
class ShortenedLoop:
    """A loop of the new code that was cut to as few as `rounds`. `length` is its full count, if known."""

    location: Location | None
    rounds: int
    length: int | None


@dataclass(frozen=True)
class Verification:
    """`reason` says in one sentence why the verdict is what it is.

    `finished` is false where the scripts did not reach their end, so that "same" holds only that far.
    `uncompared` lists what else the run did that "same" does not cover.
    """

    verdict: Verdict
    reason: str
    divergences: tuple[Divergence, ...] = ()
    failure: Failure | None = None
    steps: int = 0
    devices: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    losses: dict[str, list[float | None]] = field(default_factory=dict)
    rows: tuple[Row, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()
    finished: bool = False
    cuts: tuple[ShortenedLoop, ...] = ()
    coverage: Coverage | None = field(default=None, repr=False)
    uncompared: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return {"same": 0, "differs": 1, "not verified": 2}[self.verdict]

    def to_dict(self) -> dict[str, Any]:
        """The fields of `--output-format json`."""
        return asdict(self)
