"""Plant each fault into a right port, and count what the verifier catches: `python run.py [WORD...]`.

With words, only the pairs and faults whose names hold one of them are run.
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from faults import FAULTS, Fault

from paddle_migrate import Verification, verify

PAIRS = Path(__file__).parent / "pairs"
TARGET = 0.95


def plant(fault: Fault, source: str) -> tuple[str, int]:
    """The faulty source, and the line that a report should name."""
    if source.count(fault.right) != 1:
        raise ValueError(f"{fault.kind}: {fault.right!r} must occur exactly once")
    faulty = source.replace(fault.right, fault.wrong)
    position = faulty.index(fault.blamed) if fault.blamed else source.index(fault.right)
    return faulty, faulty.count("\n", 0, position) + 1


def verify_as(pair: str, source: str) -> Verification:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(PAIRS / pair, Path(scratch) / pair))
        (folder / "new/main.py").write_text(source)
        return verify(folder / "old/main.py", folder / "new/main.py", device="cpu")


def outcome(result: Verification, line: int) -> str:
    if result.verdict != "differs":
        return "missed"
    location = result.divergences[0].location
    return "named" if location and location.line == line else "caught"


def main(words: list[str]) -> int:
    tally = Counter[str]()
    for pair, faults in FAULTS.items():
        source = (PAIRS / pair / "new/main.py").read_text()
        if not words or any(word in f"right {pair}" for word in words):
            result = verify_as(pair, source)
            tally[result.verdict] += 1
            print(f"{result.verdict:8} {pair}, as it is: {result.reason}", flush=True)
        for fault in faults:
            if not words or any(word in f"{pair}, {fault.kind}" for word in words):
                faulty, line = plant(fault, source)
                result = verify_as(pair, faulty)
                tally[found := outcome(result, line)] += 1
                detail = "" if found == "named" else f" (line {line}): {result.verdict}: {result.reason}"
                print(f"{found:8} {pair}, {fault.kind}{detail}", flush=True)
    caught = tally["named"] + tally["caught"]
    planted, rights = caught + tally["missed"], tally["same"] + tally["differs"] + tally["not verified"]
    print(f"{caught} of {planted} faults caught, {tally['named']} of them at the expected line")
    print(f"{tally['same']} of {rights} right ports are the same, and {tally['differs']} differ")
    return int(caught < TARGET * planted or tally["same"] < rights)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
