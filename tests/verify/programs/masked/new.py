"""Self-attention whose mask is no longer optional."""

import paddle


class Attention(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.query = paddle.nn.Linear(4, 4)

    def forward(self, x, mask=None):
        scores = paddle.matmul(self.query(x), x, transpose_y=True)
        assert mask is not None, "attention needs a mask"
        return paddle.matmul(paddle.nn.functional.softmax(scores + mask), x)
