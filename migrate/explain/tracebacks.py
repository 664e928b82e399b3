"""What a pasted traceback means."""

import re

from ..transforms import FLUID, HELPER_MODULE, is_legacy
from ..verify.probe.frames import is_users
from .apis import RULES, canonical, explain_api, explain_member, member_rules
from .known_errors import cause_of
from .libraries import advice_for_library, ends_in_paddle

ERROR_LINE = re.compile(
    r"^\s*(?:[\w.]+\.)?\w*(?:Error|Exception|EnforceNotMet|Warning)\b(?::.*)?$", re.MULTILINE
)
_QUOTED_FRAME = re.compile(r'File "([^"\n]+)", line (\d+).*(?:\n[ \t]+(?!File ")(\S.*))?')
_CPP_PLACE = re.compile(r"\s*(at )?\((at )?[^()]*\.(cc|h|cu):\d+\)")
_PADDLE = re.compile(
    r"[/\\]paddle[/\\]|\b(paddle|fluid)\.\w|'paddle'|EnforceNotMet|PaddlePaddle|\[operator <"
    r"|\((InvalidArgument|NotFound|OutOfRange|Unimplemented|PreconditionNotMet|Fatal|External)\)"
)
_NO_NAME = (
    re.compile(r"cannot import name '?(?P<name>\w+)'?(?: from '(?P<owner>[\w.]+)')?"),
    re.compile(r"module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'"),
    re.compile(r"No module named '?(?P<owner>[\w.]+)\.(?P<name>\w+)"),
)
_NO_MEMBER = re.compile(r"'(?:[\w.]+\.)?(?P<owner>\w+)' object has no attribute '(?P<name>\w+)'")
_CHAINED = re.compile("During handling of the above exception|The above exception was the direct cause")
_GONE = "This name is from an earlier Paddle. Run paddle-migrate on the code that uses it."


def summary(text: str) -> str:
    """The line that says what went wrong. Paddle buries it under a C++ and a Python stack."""
    buried = re.search(r"Error Message Summary:\s*-+\s*(.+)", text)
    named = [line.strip() for line in ERROR_LINE.findall(text)]
    said = [line for line in named if not line.endswith(":") and "In user code" not in line]
    typed = re.search(r"\([A-Z]\w+\) [A-Z].*", text)
    errors = [line for line in said if "Warning" not in line.partition(":")[0]]
    lines = [buried[1]] if buried else errors or ([typed[0]] if typed else said or named)
    line = (lines or text.strip().splitlines() or ["no message"])[-1]
    return _CPP_PLACE.sub("", line).strip().removeprefix("Error: ")[:500]


def _missing_name(message: str, traceback: str) -> str | None:
    """What becomes of the name that could not be found, if that is one of an earlier Paddle."""
    if found := _NO_MEMBER.search(message):
        is_paddles = _PADDLE.search(traceback) or any(api.endswith(f".{found['owner']}") for api in RULES)
        rules = member_rules(f"{found['owner']}.{found['name']}") if is_paddles else []
        return "\n".join(map(explain_member, rules)) or None
    for found in filter(None, (pattern.search(message) for pattern in _NO_NAME)):
        # Before Python 3.7 the message does not name the module.
        owner = found["owner"] or "".join(re.findall(r"from (paddle[\w.]*) import", traceback)[-1:])
        name = canonical(re.sub(r"^paddle\.base\b", FLUID, f"{owner}.{found['name']}"))
        if is_legacy(name) and name != FLUID:
            return explain_api(name) or explain_api(found["name"])
    return None


def explain_traceback(text: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    # Of chained exceptions, the last is the one that ended the program.
    last = _CHAINED.split(text)[-1]
    lines = [f"Error: {summary(last)}"]
    built_at = re.search(r"(Python Call Stacks|In user code).*", last, re.DOTALL)
    frames = _QUOTED_FRAME.findall(built_at[0]) if built_at else []
    own = [frame for frame in frames or _QUOTED_FRAME.findall(last) if is_users(frame[0])]
    own = [frame for frame in own if not frame[0].endswith(f"{HELPER_MODULE}.py")] or own
    if own:
        filename, line, source = own[0 if "most recent call first" in last else -1]
        lines.append(f"Your line: {filename}:{line}" + (f"\n    {source}" if source else ""))
    missing = _missing_name(summary(last), last)
    cause = cause_of(last, text) or cause_of(text) or (missing and _GONE)
    if cause:
        lines += [f"Cause: {cause}", *filter(None, [missing])]
        if missing or FLUID in cause or ends_in_paddle(last):
            lines += filter(None, [advice_for_library(last)])
    elif _PADDLE.search(last):
        lines.append("Paddle is involved, but this is not one of the known migration errors.")
    else:
        lines.append("This error is not Paddle's: no line of it comes from Paddle or names it.")
    return "\n".join(lines)
