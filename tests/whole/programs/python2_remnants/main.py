# -*- coding: utf-8 -*-
"""Nothing at the top shows that this needs Python 2. expected.txt is from Python 2.7."""
from __future__ import division, print_function

import logging
import random

import numpy as np
import paddle.fluid as fluid

import journal


class Batches(object):
    def __init__(self, rows):
        self.lengths = map(len, rows)
        self.order = range(len(rows))

    def shuffled(self):
        random.shuffle(self.order)
        return sorted(self.order + [9]), len(self.lengths)


def numbers(line):
    return map(int, line.split())


def rows_in(path):
    with open(path) as lines:
        return [line.strip().decode("utf8") for line in lines]


def report():
    with open("rows.txt", "w") as out:
        out.write(u"1 2 中".encode("utf8") + "\n")
        out.write("{}\n".format(u"3".encode("utf8")))
    rows = rows_in("rows.txt")
    order, count = Batches(rows).shuffled()
    print("OUT batches", count, len(rows[0]), rows[1], *order)
    sizes = map(len, rows)
    print("OUT twice", max(sizes), sum(sizes))
    pairs = zip(rows, rows)
    for epoch in range(2):
        print("OUT epoch", len([left for left, _ in pairs]))
    table = {"a": 2.0}
    print("OUT views", table.values()[0], np.mean(table.values()), len(table.keys() + ["b"]), *range(2) * 2)
    with fluid.dygraph.guard():
        ids = fluid.dygraph.to_variable(np.array(numbers("4 5"), "float32"))
        print("OUT sum", fluid.layers.reduce_sum(ids).numpy()[0])


if __name__ == "__main__":
    logging.info("This gives the root logger its handler for the console.")
    print("OUT handlers", journal.start())
    report()
