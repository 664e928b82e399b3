"""Python 2 habits in programs that parse as Python 3. tests/whole/programs/python2_remnants runs them."""

import pytest

from paddle_migrate import migrate_source, plan

HEAD = "import random\nimport numpy as np\nimport paddle.fluid as fluid\nplace = fluid.CPUPlace()\n"
SIGN = "first = map(f, a)[0]\n"


def migrated(code):
    text = migrate_source(f"{HEAD}{code}\n").text
    assert migrate_source(text).text == text
    return text


@pytest.mark.parametrize(
    "code",
    [
        "for a, b in zip(c, d):\n    pass",
        "pairs = zip(a, b)\nfor pair in pairs:\n    pass",
        "rows = map(f, a)\nhead = next(rows)\nfor row in rows:\n    pass",
        "rows = map(f, a)\nif b:\n    print(sum(rows))\nelse:\n    print(max(rows))",
        "steps = range(5)\nprint(steps[1], len(steps), np.array(steps), offsets + steps)",
        "print(len(d.keys()), d.keys() - e.keys(), sorted(d.items())[0])",
        "print(histogram.values() * 2, histogram.values() + other.values())",
        "import pandas\nprint(table.keys()[mask])",
        "def rows():\n    return map(f, a)",
        "for line in open('a', 'rb'):\n    line.decode('utf8')",
        "open('a', 'wb').write(text.encode('utf8') + b'!')",
        f"print(f'{{a}}')\n{SIGN}",
        "import six\nif six.PY2:\n    first = d.keys()[0]",
    ],
)
def test_what_python_3_runs_stays(code):
    assert migrated(code).endswith(f"{code}\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def rows():\n    return map(f, a)", "return list(map(f, a))"),
        ("def text(row):\n    return row.name.decode('utf8')", "fluid_compat.decoded(row.name, 'utf8')"),
    ],
)
def test_one_sign_of_python_2_speaks_for_what_is_out_of_sight(old, new):
    assert new not in migrated(old)
    assert new in migrated(SIGN + old)


@pytest.mark.parametrize(
    ("other", "is_relative"),
    [
        ({}, True),
        ({"kit/blocks.py": "HEIGHT = 1\n"}, False),
        ({"blocks.py": "WIDTH = 3\n"}, False),
        ({"kit/__init__.py": "import sys\nsys.path.append(here)\n"}, False),
        ({"main.py": f"import sys\nsys.path.append('kit')\n{HEAD}import kit.net\n"}, False),
    ],
)
def test_an_import_that_only_python_2_found_becomes_relative(tree, other, is_relative):
    files = {
        "kit/__init__.py": "",
        "kit/blocks.py": "WIDTH = 2\n",
        "kit/net.py": "from blocks import WIDTH\n",
    }
    folder = tree({**files, "main.py": f"{HEAD}import kit.net\n", **other})
    plan(folder).apply()
    assert ("from .blocks" in (folder / "kit/net.py").read_text()) == is_relative


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("import blocks", "from . import blocks"),
        ("from blocks import *", "from .blocks import *"),
        ("import os, blocks", "import os\nfrom . import blocks"),
        ("import parts.door", "from .parts import door as _\nfrom . import parts"),
        ("from parts import door", "from .parts import door"),
        ("import random", "import random"),
        ("import random, blocks", "from . import random\nfrom . import blocks"),
    ],
)
def test_so_does_one_by_which_a_package_only_hands_names_on(tree, statements, expected):
    files = dict.fromkeys(
        ["kit/blocks.py", "kit/random.py", "kit/parts/__init__.py", "kit/parts/door.py"], ""
    )
    folder = tree({**files, "kit/__init__.py": f"{statements}\n", "main.py": f"{HEAD}import kit\n"})
    plan(folder).apply()
    assert (folder / "kit/__init__.py").read_text() == f"{expected}\n"
