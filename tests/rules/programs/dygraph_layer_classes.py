"""Code that looks at the classes of layers, and at their private fields."""

import paddle.fluid as fluid
from given import floats
from paddle.fluid import dygraph
from paddle.fluid.dygraph import BatchNorm, Conv2D, Dropout, Linear, Pool2D

WITH_WEIGHTS = (Conv2D, Linear)
LABELS = {Linear: "linear", Pool2D: "pool", Dropout: "dropout", BatchNorm: "norm"}


def case_classes_as_values():
    with dygraph.guard():
        model = dygraph.Sequential(Conv2D(1, 1, 1), Linear(1, 1), Pool2D(2), Dropout(), BatchNorm(1))
        return [
            (
                isinstance(layer, WITH_WEIGHTS),
                isinstance(layer, Pool2D),
                type(layer) is Conv2D,
                LABELS.get(type(layer), "other"),
                layer.__class__.__name__,
            )
            for layer in model.sublayers()
        ]


def case_fields_are_read():
    with dygraph.guard():
        convolutions = [Conv2D(2, 3, 3, padding=1), dygraph.Conv3D(2, 3, 1), dygraph.Conv2DTranspose(2, 3, 3)]
        pool, table, norm = Pool2D(2, "avg"), dygraph.Embedding([4, 2]), dygraph.LayerNorm(2)
        return (
            [(c._num_channels, c._num_filters, c._filter_size, c._padding, c._stride) for c in convolutions],
            (pool._pool_size, pool._pool_type, pool._pool_stride, pool._global_pooling),
            (table._padding_idx, table._is_sparse, table._size, norm._scale, norm._shift),
            Dropout(0.25)._dropout_prob,
        )


def case_fields_are_written():
    with dygraph.guard():
        conv = Conv2D(2, 1, 3, stride=2, param_attr=fluid.initializer.Constant(0.1))
        conv._stride, conv._dilation, conv._padding, conv._act = [1, 1], [2, 2], [2, 2], "tanh"
        pool, dropout, norm = Pool2D(2), Dropout(0.5), BatchNorm(1)
        pool._pool_stride, dropout._dropout_prob, norm._use_global_stats = [2, 2], 0.0, True
        return norm(dropout(pool(conv(floats(1, 2, 4, 4)))))
