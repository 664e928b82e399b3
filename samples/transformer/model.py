"""A Transformer encoder that labels each position of a sequence."""
import numpy as np
import paddle.fluid as fluid
import paddle.fluid.layers as layers
from paddle.fluid.dygraph import Embedding, Layer, LayerList, LayerNorm, Linear, to_variable

PAD = 0


def position_table(length, width):
    angles = np.arange(length)[:, None] / 10000 ** (np.arange(0, width, 2) / width)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1).astype("float32")


class MultiHeadAttention(Layer):
    def __init__(self, width, heads, dropout):
        super(MultiHeadAttention, self).__init__()
        self.heads, self.head_width, self.dropout = heads, width // heads, dropout
        self.query = Linear(width, width, bias_attr=False)
        self.key = Linear(width, width, bias_attr=False)
        self.value = Linear(width, width, bias_attr=False)
        self.merge = Linear(input_dim=width, output_dim=width)

    def split_heads(self, x):
        x = layers.reshape(x, [0, 0, self.heads, self.head_width])
        return layers.transpose(x, [0, 2, 1, 3])

    def forward(self, x, mask=None):
        """`mask` is [batch, length]: 1 where a position may be attended to."""
        query = self.split_heads(self.query(x))
        key = self.split_heads(self.key(x))
        value = self.split_heads(self.value(x))
        scores = layers.matmul(query, key, transpose_y=True, alpha=self.head_width ** -0.5)
        if mask is not None:
            scores += layers.unsqueeze(layers.scale(mask, scale=1e4, bias=-1.0, bias_after_scale=False), [1, 2])
        weights = layers.dropout(layers.softmax(scores), self.dropout)
        mixed = layers.transpose(layers.matmul(weights, value), [0, 2, 1, 3])
        return self.merge(layers.reshape(mixed, [0, 0, self.heads * self.head_width]))


class EncoderLayer(Layer):
    def __init__(self, width, heads, dropout):
        super(EncoderLayer, self).__init__()
        self.attention = MultiHeadAttention(width, heads, dropout)
        self.widen = Linear(width, 4 * width, act="relu")
        self.narrow = Linear(4 * width, width)
        self.first_norm = LayerNorm(width)
        self.second_norm = LayerNorm(width)

    def forward(self, x, mask=None):
        x = self.first_norm(x + self.attention(x, mask))
        return self.second_norm(x + self.narrow(self.widen(x)))


class Transformer(Layer):
    def __init__(self, vocabulary, width, heads, depth, dropout):
        super(Transformer, self).__init__()
        self.width = width
        self.words = Embedding(
            [vocabulary, width],
            padding_idx=PAD,
            param_attr=fluid.ParamAttr(initializer=fluid.initializer.Normal(0.0, width ** -0.5)))
        self.blocks = LayerList([EncoderLayer(width, heads, dropout) for _ in range(depth)])

    def forward(self, ids, mask=None):
        x = layers.scale(self.words(ids), self.width ** 0.5)
        x += to_variable(position_table(ids.shape[1], self.width))
        for block in self.blocks:
            x = block(x, mask)
        return layers.matmul(x, self.words.weight, transpose_y=True)
