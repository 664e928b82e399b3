"""Self-attention whose mask is optional."""

import paddle.fluid as fluid


class Attention(fluid.dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.query = fluid.dygraph.Linear(4, 4)

    def forward(self, x, mask=None):
        scores = fluid.layers.matmul(self.query(x), x, transpose_y=True)
        if mask is not None:
            scores += mask
        return fluid.layers.matmul(fluid.layers.softmax(scores), x)
