"""An encoder and a decoder of cells, trained on padded sequences and then searched with a beam."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import layers
from paddle.fluid.contrib.layers import basic_gru, basic_lstm
from weights import show_all, started


class Stacked(layers.RNNCell):
    def __init__(self):
        self.lower, self.upper = layers.LSTMCell(3), layers.GRUCell(3)

    def call(self, x, states, bias=None):
        x, lower = self.lower(x, states[0])
        x, upper = self.upper(layers.fc(x, 3), states[1])
        if bias:
            x = x + bias
        return x, [lower, upper]


def embed(ids):
    return fluid.embedding(ids, [6, 3], param_attr="table")


def project(x):
    return layers.fc(x, 6, len(x.shape) - 1, param_attr="out", bias_attr=False)


words, length = fluid.data("words", [None, None], "int64"), fluid.data("length", [None], "int64")
encoded, hidden, cell = basic_lstm(embed(words), None, None, 3, sequence_length=length)
both, _ = basic_gru(encoded, None, 3, sequence_length=length, bidirectional=True)
first = [[hidden[0], cell[0]], layers.fc(layers.reduce_mean(both, 1), 3)]
decoder = Stacked()
outputs, _ = layers.rnn(decoder, embed(words), first, length, bias=hidden[0])
loss = layers.mean(layers.softmax_with_cross_entropy(project(outputs), layers.unsqueeze(words, [2])))
test = fluid.default_main_program().clone(for_test=True)
fluid.optimizer.SGD(0.5).minimize(loss)
with fluid.program_guard(test):
    named = layers.GRUCell(3, fluid.ParamAttr("gru_w"), fluid.ParamAttr("gru_b"))
    search = layers.BeamSearchDecoder(named, 0, 1, 2, embedding_fn=embed, output_fn=project)
    best, _ = layers.dynamic_decode(search, first[1], max_step_num=4)
exe, random = started(fluid.Executor(fluid.CPUPlace())), np.random.RandomState(0)
for parameter in test.all_parameters():
    if parameter.name.startswith("gru_"):
        values = np.random.RandomState(1).randn(*parameter.shape).astype("float32")
        fluid.global_scope().find_var(parameter.name).get_tensor().set(values, fluid.CPUPlace())
for lengths in [4, 1, 3], [2, 5], [3, 3, 1]:
    feed = {"words": random.randint(0, 6, (len(lengths), max(lengths))), "length": np.array(lengths)}
    show_all("trained", *exe.run(feed=feed, fetch_list=[loss]))
    show_all("best", *exe.run(test, feed, [best]))
