"""A notebook as one module across its code cells, and back.

In the module, a bare name stands for each cell border and each magic, so that no pass can join or lose them.
"""

import json
import re
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePath

from ..transforms import Finding, as_python3, parse, split_lines

_BORDER = "_notebook_cell_\n"
_BORDERS = re.compile(r"^_notebook_cell_(?:\r?\n|\Z)", re.MULTILINE)
_MASK = re.compile(r"_notebook_magic_(\d+)_(?:; )?")
# The part of a line that is no Python. What follows `%time` is.
_MAGIC = re.compile(
    r"\s*(?:[\w.,()\[\] ]+=\s*(?=[%!]))?"
    r"(?P<magic>(?P<prefix>%time\s+|%timeit\s+(?!-))|[%!?](?:.*\\\n)*.*|[\w.]+\?\??[ \t]*$)",
    re.MULTILINE,
)
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")
_SOURCE_KEY = re.compile(r'"source"\s*:\s*')


class Notebook:
    """Raises ValueError for a text that is no notebook."""

    def __init__(self, text: str) -> None:
        self._json = text
        document = json.loads(text)
        try:
            self._sources = [cell.get("source", "") for cell in document["cells"]]
            language = document.get("metadata", {}).get("kernelspec", {}).get("language", "python")
            is_code = [
                cell["cell_type"] == "code" and language.startswith("python") for cell in document["cells"]
            ]
            texts = ["".join(source) for source in self._sources]
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError("it has no list of cells in format 4") from error
        self._magics: list[str] = []
        self._broken: dict[int, SyntaxError] = {}
        masked = {index: self._masked(index, text) for index, text in enumerate(texts) if is_code[index]}
        self._cells = {index: text for index, text in masked.items() if text is not None}
        self.module = _BORDER.join(f"{text}\n" for text in self._cells.values())
        self.shell_lines = [(index + 1, texts[index]) for index in masked if "install" in texts[index]]

    def _masked(self, index: int, text: str) -> str | None:
        """A line is a magic only where Python refuses it: `%` also starts lines in brackets and strings."""
        if text.lstrip().startswith("%%") and not text.lstrip().startswith(_PYTHON_CELL_MAGICS):
            return None
        while True:
            try:
                parse(text)
                return text
            except SyntaxError as error:
                if (masked := self._with_magic_masked(text, error.lineno or 1)) is not None:
                    text = masked
                    continue
                # Python 2 stops the parser before it gets to the magics.
                for number in range(len(split_lines(text)), 0, -1):
                    text = self._with_magic_masked(text, number) or text
                if as_python3(text) is None:
                    self._broken[index] = error
                return None if index in self._broken else text

    def _with_magic_masked(self, text: str, line: int) -> str | None:
        start = sum(map(len, split_lines(text)[: line - 1]))
        found = _MAGIC.match(text, start)
        if found is None or "\n" in text[start : found.start("magic")]:
            return None
        self._magics.append(found["magic"])
        mask = f"_notebook_magic_{len(self._magics) - 1}_" + "; " * bool(found["prefix"])
        return text[: found.start("magic")] + mask + text[found.end() :]

    def script(self) -> str:
        """The code cells as a program that runs, line for line as in `module`, without their magics."""
        return _MASK.sub(
            lambda mask: "" if mask.group().endswith(" ") else "None", _BORDERS.sub("\n", self.module)
        )

    def listing(self) -> str:
        """The code cells, for a person to read."""
        return "".join(f"# cell {index + 1}\n{''.join(self._sources[index])}\n" for index in self._cells)

    def unreadable_cells(self, path: PurePath) -> list[Finding]:
        message = "this cell has a syntax error, and is left as it is"
        return [
            Finding("todo", path, e.lineno or 1, f"{message}: {e.msg}", None, e.lineno or 1, index + 1)
            for index, e in self._broken.items()
        ]

    def placed(self, finding: Finding, migrated: str) -> Finding:
        """The finding with its cell, and its lines counted from there."""
        if not finding.line:
            return finding
        (cell, line), (_, before) = (
            self.place(migrated, finding.line),
            self.place(self.module, finding.original_line),
        )
        return replace(finding, cell=cell, line=line, original_line=before)

    def place(self, module: str, line: int) -> tuple[int, int]:
        starts = [0, *accumulate(len(split_lines(cell)) + 1 for cell in _BORDERS.split(module))]
        position = min(max(bisect_right(starts, line - 1) - 1, 0), len(self._cells) - 1)
        return [*self._cells][position] + 1, line - starts[position]

    def with_module(self, module: str) -> str:
        """The notebook's text with only the sources of changed cells written anew."""
        changed = {
            index: _MASK.sub(lambda mask: self._magics[int(mask[1])], new.removesuffix("\n"))
            for (index, old), new in zip(self._cells.items(), _BORDERS.split(module), strict=True)
            if new != f"{old}\n"
        }
        text, decoder, pieces, copied, index = self._json, json.JSONDecoder(), [], 0, 0
        for key in _SOURCE_KEY.finditer(text):
            value, end = decoder.raw_decode(text, key.end())
            if index < len(self._sources) and value == self._sources[index]:
                if index in changed:
                    pieces += [
                        text[copied : key.end()],
                        self._written_like(text[key.end() : end], changed[index]),
                    ]
                    copied = end
                index += 1
        return "".join(pieces) + text[copied:]

    def _written_like(self, old: str, source: str) -> str:
        escapes = self._json.isascii()
        if not old.startswith("["):
            return json.dumps(source, ensure_ascii=escapes)
        lines = [json.dumps(line, ensure_ascii=escapes) for line in split_lines(source)]
        inside = old[1:-1]
        lead, tail = inside[: len(inside) - len(inside.lstrip())], inside[len(inside.rstrip()) :]
        return f"[{lead}{(',' + (lead or ' ')).join(lines)}{tail}]" if lines else "[]"
