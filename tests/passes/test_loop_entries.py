"""Operators on what a loop reads back from a tensor array."""

from paddle_migrate import migrate_source

STEP = """
from paddle.fluid import layers

def step(biases, index, parents, mask):
    bias = layers.gather(layers.array_read(biases, index), parents)
    return layers.fill_constant_batch_size_like(mask, [-1, 1, 1], "int64", 1) + bias
"""


def test_an_entry_of_unknown_rank_is_lined_up_by_row():
    assert "fluid_compat.operate_by_row(" in migrate_source(STEP).text
