"""An LSTM encoder, and a GRU decoder that attends to it."""
import paddle.fluid as fluid
import paddle.fluid.layers as layers

START, END = 0, 1
VOCABULARY = 8
WIDTH = 16


def embed(ids, table):
    return fluid.embedding(ids, size=[VOCABULARY, WIDTH], param_attr=fluid.ParamAttr(name=table))


def word_scores(states):
    return layers.fc(states, VOCABULARY, num_flatten_dims=len(states.shape) - 1, name="scores")


class AttentionCell(layers.RNNCell):
    def __init__(self):
        self.gru = layers.GRUCell(WIDTH, name="decoder")

    def call(self, word, state, memory, mask):
        """`memory` is [source steps, batch, WIDTH], and `mask` is [source steps, batch]."""
        query = layers.fc(state, WIDTH, bias_attr=False, name="query")
        scores = layers.reduce_sum(layers.elementwise_mul(memory, query, axis=1), dim=2)
        weights = layers.softmax(scores + (mask - 1.0) * 1e4, axis=0)
        context = layers.reduce_sum(layers.elementwise_mul(memory, weights, axis=0), dim=0)
        return self.gru(layers.concat([word, context], axis=1), state)


def encode():
    source = fluid.data("source", [None, None], "int64")
    lengths = fluid.data("source_lengths", [None], "int64")
    cell = layers.LSTMCell(WIDTH, name="encoder")
    memory, (state, _) = layers.rnn(cell, embed(source, "source_words"), sequence_length=lengths)
    return state, memory, layers.sequence_mask(lengths, dtype="float32")


def time_major(memory, mask):
    return {"memory": layers.transpose(memory, [1, 0, 2]), "mask": layers.transpose(mask, [1, 0])}


def training_loss():
    state, memory, mask = encode()
    target = fluid.data("target", [None, None], "int64")
    label = fluid.data("label", [None, None, 1], "int64")
    lengths = fluid.data("target_lengths", [None], "int64")
    states, _ = layers.rnn(AttentionCell(), embed(target, "target_words"), state, **time_major(memory, mask))
    counted = layers.sequence_mask(lengths, dtype="float32")
    losses = layers.softmax_with_cross_entropy(word_scores(states), label) * counted
    return layers.reduce_sum(losses) / layers.reduce_sum(counted)


def translations(beam_size, max_length):
    """Word ids, as [batch, steps, beams] with the best beam first."""
    state, memory, mask = encode()
    decoder = layers.BeamSearchDecoder(
        AttentionCell(), START, END, beam_size,
        embedding_fn=lambda ids: embed(ids, "target_words"), output_fn=word_scores)
    memory, mask = (decoder.tile_beam_merge_with_batch(x, beam_size) for x in (memory, mask))
    ids, _ = layers.dynamic_decode(decoder, inits=state, max_step_num=max_length, **time_major(memory, mask))
    return ids
