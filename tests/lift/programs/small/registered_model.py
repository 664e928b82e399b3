"""A model that is found in a registry looks up rows in a table of its own."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from paddle.fluid.layer_helper import LayerHelper
from weights import fixed, show

MODELS = {}


def register(model):
    MODELS[model.__name__] = model
    return model


def rows_of(table, ids):
    helper = LayerHelper("embedding")
    rows = helper.create_variable_for_type_inference("float32")
    helper.append_op(
        type="lookup_table", inputs={"Ids": ids, "W": table}, outputs={"Out": rows}, attrs={"padding_idx": 1}
    )
    return rows


@register
class Pairs:
    def __init__(self):
        table = layers.create_parameter([5, 3], "float32", attr=fixed("table", 5, 3))
        self.loss = layers.mean(layers.square(rows_of(table, fluid.data("ids", [None, 2, 1], "int64"))))
        fluid.optimizer.SGD(1.0).minimize(self.loss)


model = MODELS["Pairs"]()
exe = fluid.Executor(fluid.CPUPlace())
exe.run(fluid.default_startup_program())
for _ in range(2):
    show("loss", *exe.run(feed={"ids": np.array([[[0], [1]], [[4], [4]]])}, fetch_list=[model.loss]))
