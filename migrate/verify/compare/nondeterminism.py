"""Finds the entries of a file that vary between two runs of the old script, and so are not compared."""

from collections import Counter

from .comparison import FORWARD, Comparison
from .contents import File


def varying_entries(comparison: Comparison, file: File, repeat: File) -> set[str]:
    was, again = file.tensors, repeat.tensors
    moved = {
        name
        for name, values in was.items()
        if values != (other := again.get(name))
        and not (other and values.shape and comparison.agree(values, other, FORWARD))
    }
    before, after = (Counter(side[name].data for name in moved if name in side) for side in (was, again))
    # In a vocabulary in the order of a set, say, a few words keep their numbers by chance.
    if moved and (len(moved) > len(was) / 2 or before == after):
        moved.update(name for name, values in was.items() if "int" in values.dtype)
    return moved


def note_varying(comparison: Comparison, what: str, file: File) -> None:
    comparison.note_uncompared(
        "varying", f"{what}, which the old script writes differently on every run", file.name
    )
