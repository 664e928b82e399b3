"""A 1.x Layer for each helper of an operator. Each takes a float matrix and an integer vector."""

import paddle.fluid as fluid
from paddle.fluid import layers


class Integers(fluid.dygraph.Layer):
    def forward(self, x, ids):
        ids = layers.cast(ids, "int64")
        return layers.abs(x), ids / 2, ids // 2, ids % 3, ids * float(len("ab")), layers.reduce_mean(ids)


class Picking(fluid.dygraph.Layer):
    def forward(self, x, ids):
        row = layers.abs(x)[0]
        doubled = layers.stack([value * 2 for value in row])
        return doubled, row[1], layers.flatten(row), x[:, 3:-5:-1], layers.gather(x, layers.abs(ids) % 2)


class Summing(fluid.dygraph.Layer):
    def forward(self, x, ids):
        some = layers.gather_nd(x, layers.where(x[:, 0] > 1))
        image = layers.reshape(x, [-1, 1, 2, 2], inplace=True)
        pooled = layers.pool2d(image, 2, "avg", 1, "SAME", exclusive=False)
        return layers.reduce_sum(some), layers.reduce_sum(some, dim=1), pooled, layers.abs(ids)
