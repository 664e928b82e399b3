#!/usr/bin/env python2
# -*- coding: utf-8 -*-
"""Python 2 strings as binary data, and arithmetic that Python 3 does in another way."""
from __future__ import print_function
import gzip
import hashlib
import struct

import numpy as np
import paddle.fluid as fluid


def scale(rows, by):
    for row in rows:
        row /= by


word = u"中文 a"
key = word.encode("utf-8")
print("OUT key", int(hashlib.md5(key).hexdigest()[:3], 16), len(key), key in {"中文 a"})
print("OUT ascii", len(word.encode("ascii", "ignore").split()), len("中文 a".decode("ascii", "ignore")))

with open("record.bin", "wb") as out:
    out.write(struct.pack("i", 3))
    out.write(word.encode("utf-8"))
    out.write(key + "\n")
print("OUT size", len(open("record.bin", "rb").read()))

with gzip.open("words.gz", "wb") as out:
    out.write("a b\n")
print("OUT known", sum(token in ("a", "b") for line in gzip.open("words.gz") for token in line.split()))

table = np.ones((2, 2), "float32")
scale(table, np.array([2.0, 4.0]))
print("OUT rounded", round(2.5), round(-0.5), round(6.6) / 2)
with fluid.dygraph.guard():
    print("OUT total", fluid.layers.reduce_sum(fluid.dygraph.to_variable(table)).numpy()[0])
