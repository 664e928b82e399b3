"""Unified diffs that `git apply` and `patch -p1` accept."""

import difflib
import io


def unified_diff(name: str, before: bytes | None, after: bytes) -> bytes:
    old, new = (io.BytesIO(content or b"").readlines() for content in (before, after))
    # A tab ends the name, which may hold spaces.
    label = name.encode(errors="surrogateescape") + b"\t" * (" " in name)
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, b"/dev/null" if before is None else b"a/" + label, b"b/" + label
    )
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )
