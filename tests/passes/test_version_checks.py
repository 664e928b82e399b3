"""A project's own checks of Paddle's version."""

import pytest

from paddle_migrate import migrate_source

HEAD = "import sys\nimport paddle\nimport paddle.fluid as fluid\nplace = fluid.CPUPlace()\n"


def todos(code):
    return [finding.message for finding in migrate_source(f"{HEAD}{code}\n").findings]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("assert paddle.__version__.startswith('1.8')", "stops the program"),
        (
            "major, minor = paddle.__version__.split('.')[:2]\nif int(minor) < 7:\n    sys.exit(1)",
            "stops the",
        ),
        (
            "def number():\n    return int(paddle.__version__.replace('.', ''))\nassert number() < 200",
            "stops the program",
        ),
        ("if not supported(paddle.__version__):\n    raise RuntimeError", "can stop"),
        ("scale = 1 if paddle.version.major == '1' else 3", "another branch"),
    ],
)
def test_a_check_that_2_6_answers_otherwise_is_marked(code, message):
    (todo,) = todos(code)
    assert message in todo


@pytest.mark.parametrize(
    "code",
    [
        "print(paddle.__version__)\nif sys.version < '3':\n    raise RuntimeError",
        "if paddle.__version__ < '1.6' and paddle.__version__ != '0.0.0':\n    raise RuntimeError",
        "assert [int(part) for part in paddle.__version__.split('.')] >= [1, 7]",
        "from packaging.version import parse\nassert parse(paddle.__version__) >= parse('1.7')",
        "if paddle.__version__ >= '2.0':\n    paddle.enable_static()",
        "def check(least):\n    if paddle.version.minor < least[1]:\n        raise RuntimeError",
        "fluid.require_version('1.6.0', '1.8.5')",
    ],
)
def test_other_checks_raise_no_alarm(code):
    assert [todo for todo in todos(code) if "version" in todo] == []
