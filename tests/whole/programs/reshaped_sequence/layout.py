"""Changes the rows of a sequence, in a module that neither declares one nor counts them."""
import paddle.fluid as fluid


def in_single_numbers(rows):
    return fluid.layers.tanh(fluid.layers.reshape(rows, [-1, 1]))


def in_pairs(rows):
    return fluid.layers.reshape(rows, [-1, 2])
