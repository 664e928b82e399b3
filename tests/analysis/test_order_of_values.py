"""The inference goes through sets, so their order must not depend on the process."""

import os
import subprocess
import sys

from paddle_migrate.transforms.analysis.values import UNKNOWN, Constant, Fields

PRINTS_ORDER = """
import ast
from paddle_migrate.transforms.analysis.values import *

first, second = ast.parse("class A: pass\\nclass B: pass").body
atoms = [
    *(Tensor(kind, ranked_like=like) for kind in (None, "int64") for like in (None, first, (second, "x"))),
    *(Constant(value, type(value)) for value in (None, "a", "b", 1.5)),
    *(kind(None, node) for kind in (Defined, Instance) for node in (first, second)),
    *(Plain(int), Plain(str), Api("relu"), Made("numpy"), *UNKNOWN, Many(UNKNOWN)),
    Fields((("key", UNKNOWN),), True),
]
print([atoms.index(atom) for atom in frozenset(atoms)])
"""


def test_a_value_has_one_order_in_every_process():
    runs = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "123")
    orders = {subprocess.check_output([sys.executable, "-c", PRINTS_ORDER], env=env) for env in runs}
    assert len(orders) == 1


def test_equal_atoms_have_one_hash():
    zeros = {Constant(zero, float) for zero in (0.0, -0.0)}
    tables = {Fields(((key, UNKNOWN),), True) for key in (1, True, 1.0)}
    assert (len(zeros), len(tables), len({Constant(16**4000, int)})) == (1, 1, 1)
