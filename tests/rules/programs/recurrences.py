"""Each loop trains on batches that grow and shrink: 2.6 keeps a loop's arrays from one run to the next."""

import numpy as np
import paddle.fluid as fluid
from given import IS_OLD, feed, floats, generator, options, tensor
from paddle.fluid import layers
from paddle.fluid.contrib.layers import BasicGRUUnit, BasicLSTMUnit, basic_gru, basic_lstm

BATCHES = [[3, 1], [2, 5, 4], [1], [2, 2, 1, 2], [4, 3]]
WORDS = 7


def run(fetches, loss=None):
    program, place, seen = fluid.default_main_program(), fluid.CPUPlace(), []
    if loss is not None:
        fluid.optimizer.SGD(0.1).minimize(layers.mean(layers.square(loss - 0.3)))
    executor = fluid.Executor(place)
    executor.run(fluid.default_startup_program())
    weights = {p.name: fluid.global_scope().find_var(p.name).get_tensor() for p in program.all_parameters()}
    for name, weight in weights.items():
        weight.set(generator(name).uniform(-1, 1, weight.shape()).astype("float32"), place)
    # Compiled, 1.8.5 sometimes reads a loop's counter out of turn.
    compiled = program if IS_OLD else fluid.CompiledProgram(program)
    for lengths in BATCHES:
        numbers = generator(lengths).uniform(-1, 1, (len(lengths), max(lengths), 3)).astype("float32")
        joined = np.concatenate([row[:length] for row, length in zip(numbers, lengths)])
        feeds = {
            "padded": numbers,
            "first": numbers[:, 0],
            "lengths": np.array(lengths),
            "joined": fluid.create_lod_tensor(joined, [lengths], place),
        }
        feeds = {name: value for name, value in feeds.items() if program.global_block().has_var(name)}
        seen.append(executor.run(compiled, feeds, layers.utils.flatten(fetches), return_numpy=False))
    return seen, weights


def padded():
    return fluid.data("padded", [None, None, 3])


def first():
    return fluid.data("first", [None, 3])


def lengths():
    return fluid.data("lengths", [None], "int64")


def joined():
    return fluid.data("joined", [None, 3], lod_level=1)


def case_while_from_a_constant_state():
    x, steps = first(), layers.reduce_max(lengths())
    steps.stop_gradient = True
    index = layers.zeros([1], "int64")
    trail = layers.array_write(layers.fill_constant_batch_size_like(x, [-1, 3], "float32", 0.5), index)
    going = layers.less_than(index, steps)
    with layers.While(going).block():
        following = layers.fc([layers.array_read(trail, index), x], 3, act="tanh")
        layers.increment(index)
        layers.array_write(following, index, trail)
        layers.less_than(index, steps, cond=going)
    whole, sizes = layers.tensor_array_to_tensor(trail, axis=1)
    return run([whole, sizes, layers.array_length(trail)], layers.array_read(trail, steps))


def case_static_rnn():
    x, loop = layers.transpose(layers.fc(padded(), 3, num_flatten_dims=2), [1, 0, 2]), layers.StaticRNN()
    start = layers.fc(first(), 2)
    with loop.step():
        word = loop.step_input(x)
        before, total = loop.memory(shape=[-1, 2], batch_ref=word, init_value=0.1), loop.memory(init=start)
        hidden = layers.fc([word, before], 2, act="tanh")
        loop.update_memory(before, hidden)
        loop.update_memory(total, total + hidden)
        loop.step_output(hidden)
        loop.output(total)
    hiddens, totals = loop()
    return run([hiddens, totals], hiddens + layers.tanh(totals))


def case_static_rnn_of_known_length():
    x, start, loop = floats(4, 2, 3), floats(2, 3), layers.StaticRNN()
    with loop.step():
        before = loop.memory(start)
        hidden = layers.tanh(before * loop.step_input(x))
        loop.update_memory(before, hidden)
        loop.step_output(hidden)
    return loop()


def case_sequence_softmax_as_an_activation():
    return run(layers.fc(joined(), 1, act="sequence_softmax"))


def case_dynamic_rnn_with_attention():
    source, start, loop = layers.fc(joined(), 3), layers.fc(first(), 2), layers.DynamicRNN()
    with loop.block():
        word, whole = loop.step_input(source), loop.static_input(source)
        before, count = loop.memory(init=start, need_reorder=True), loop.memory(shape=[1], value=1.0)
        scores = layers.fc(layers.concat([whole, layers.sequence_expand(before, whole)], axis=1), 1)
        weighted = layers.elementwise_mul(
            whole, layers.reshape(layers.sequence_softmax(scores), [-1]), axis=0
        )
        hidden = layers.fc([word, before, count, layers.sequence_pool(weighted, "sum")], 2, act="tanh")
        loop.update_memory(before, hidden)
        loop.update_memory(count, count * 0.5)
        loop.output(hidden)
    return run(loop(), layers.fc(layers.sequence_last_step(loop()), 1))


def case_dynamic_rnn_under_a_loss_that_drops_lengths():
    source, loop = layers.fc(joined(), 3), layers.DynamicRNN()
    with loop.block():
        word, whole = loop.step_input(source), loop.static_input(source)
        loop.output(layers.softmax(word + layers.sequence_pool(layers.tanh(whole), "average")))
    cost = layers.cross_entropy(loop(), layers.softmax(joined()), soft_label=True)
    return run(cost, layers.reduce_sum(cost) * 0.1)


def case_lstm_cell():
    outputs, states = layers.rnn(layers.LSTMCell(2), padded(), sequence_length=lengths())
    return run([outputs, states], states[0])


def case_gru_cell_backwards():
    cell = layers.GRUCell(2, fluid.ParamAttr("w"), fluid.ParamAttr("b"), activation=layers.relu)
    x = layers.transpose(padded(), [1, 0, 2])
    outputs, state = layers.rnn(cell, x, layers.fc(first(), 2), lengths(), time_major=True, is_reverse=True)
    return run([outputs, state], outputs)


class Stack(layers.RNNCell):
    def __init__(self):
        self.cells = [layers.LSTMCell(3, forget_bias=0.0), layers.GRUCell(3, name="upper")]

    def call(self, inputs, states, extra=0.0):
        for index, cell in enumerate(self.cells):
            inputs, states[index] = cell(inputs + extra, states[index])
        return inputs, states

    @property
    def state_shape(self):
        return [cell.state_shape for cell in self.cells]


def case_own_cell():
    outputs, states = layers.rnn(Stack(), padded(), extra=layers.fc(first(), 3))
    return run([outputs, states], outputs)


def case_units():
    x, hidden = floats(2, 3), floats(2, 2)
    return BasicGRUUnit("gru", 2)(x, hidden), BasicLSTMUnit("lstm", 2, forget_bias=0.5)(x, hidden, hidden * 2)


class ShiftedGRUUnit(BasicGRUUnit):
    def _build_once(self, input, pre_hidden):
        super()._build_once(input, pre_hidden)
        self._shift = self.create_parameter([self._hiden_size], self._bias_attr, self._dtype, is_bias=True)

    def forward(self, input, pre_hidden):
        hidden = super().forward(input, pre_hidden)
        return self._activation(hidden + self._shift + self._candidate_bias)


def case_a_subclass_of_a_unit_uses_its_fields():
    unit, x = ShiftedGRUUnit("gru", 2), floats(2, 3)
    return unit(x, unit(x, floats(2, 2)))


def embedded(ids):
    return fluid.embedding(ids, [WORDS, 3], param_attr="table")


def scored(x):
    return layers.fc(x, WORDS, num_flatten_dims=len(x.shape) - 1, param_attr="out", bias_attr=False) * 4


def beam_search(**more):
    cell, x = Stack(), first()
    decoder = layers.BeamSearchDecoder(cell, 0, 1, 3, embedded, scored)
    extra = layers.BeamSearchDecoder.tile_beam_merge_with_batch(x * 3, 3)
    ids, states, sizes = layers.dynamic_decode(
        decoder, cell.get_initial_states(x), 5, return_length=True, extra=extra, **more
    )
    return run([ids, states.log_probs, states.lengths, sizes])


def case_beam_search_decoder():
    return beam_search()


def case_beam_search_decoder_for_inference():
    return beam_search(is_test=True, output_time_major=True)


def case_training_helper():
    helper = layers.TrainingHelper(layers.fc(padded(), 3, 2), lengths())
    decoder = layers.BasicDecoder(layers.GRUCell(3), helper, scored)
    outputs, state = layers.dynamic_decode(decoder, layers.fc(first(), 3), impute_finished=True)
    return run([outputs, state], outputs.cell_outputs)


def case_greedy_helper():
    helper = layers.GreedyEmbeddingHelper(embedded, lengths(), 1)
    decoder = layers.BasicDecoder(layers.GRUCell(3), helper, scored)
    return run(layers.dynamic_decode(decoder, first(), max_step_num=3, return_length=True))


@options(random=True)
def case_sampling_helper():
    chances = layers.assign(np.array([0.0, 1.0, 3.0, 3.0], "float32"))
    helper = layers.SampleEmbeddingHelper(
        lambda ids: layers.cast(ids, "float32"), tensor([0] * 4000), 9, 2.0, 1
    )
    decoder = layers.BasicDecoder(lambda x, state: (state + chances, state), helper)
    outputs, _ = layers.dynamic_decode(decoder, layers.zeros([4000, 4], "float32"), max_step_num=0)
    return outputs.sample_ids


class Doubling(layers.Decoder):
    def initialize(self, inits):
        return inits, inits, layers.reduce_sum(inits, 1) > 9

    def step(self, time, inputs, states):
        return states, states + inputs, inputs * 2, layers.reduce_sum(states, 1) > 9


def case_own_decoder():
    decoded = layers.dynamic_decode(Doubling(), layers.abs(first()), return_length=True)
    return run(decoded), issubclass(layers.TrainingHelper, layers.DecodeHelper)


def case_beam_search_in_a_while_loop():
    context, limit = first(), layers.reduce_max(lengths())
    count = layers.shape(context)[0]
    offsets = layers.range(0, count + 1, 1, "int32")
    zeros = layers.fill_constant_batch_size_like(context, [-1, 1], "float32", 0)
    zeros = layers.lod_append(layers.lod_reset(zeros, offsets), offsets)
    index = layers.zeros([1], "int64")
    ids, scores, states = (layers.create_array(kind) for kind in ("int64", "float32", "float32"))
    for array, value in ((ids, layers.cast(zeros, "int64")), (scores, zeros), (states, context)):
        layers.array_write(value, index, array)
    going = layers.less_than(index, limit)
    with layers.While(going).block():
        last_ids, last_scores, state = (layers.array_read(array, index) for array in (ids, scores, states))
        word = layers.embedding(last_ids, [WORDS, 3])
        state = layers.fc([word, state], 3, act="tanh")
        best, best_ids = layers.topk(layers.softmax(layers.fc(state, WORDS)), 2)
        total = layers.elementwise_add(layers.log(best), layers.reshape(last_scores, [-1]), axis=0)
        kept, kept_scores, parents = layers.beam_search(
            last_ids, last_scores, best_ids, total, 2, 1, return_parent_idx=True
        )
        layers.increment(index)
        for array, value in ((ids, kept), (scores, kept_scores), (states, layers.gather(state, parents))):
            layers.array_write(value, index, array)
        layers.logical_and(
            layers.less_than(index, limit), layers.logical_not(layers.is_empty(kept)), out=going
        )
    return run(layers.beam_search_decode(ids, scores, 2, 1))


def case_basic_gru():
    outputs, last = basic_gru(
        padded(), None, 2, 2, lengths(), bidirectional=True, param_attr=fluid.ParamAttr("w")
    )
    return run([outputs, last], outputs)


def case_basic_lstm():
    start = floats(4, 3, 2)
    return basic_lstm(
        floats(5, 3, 3), start, start * 2, 2, 2, tensor([5, 2, 3]), 0.0, True, batch_first=False
    )


@options(for_test=True)
def case_stacks_with_dropout():
    x = floats(2, 3, 3)
    return basic_gru(x, floats(2, 2, 2), 2, 2, dropout_prob=0.5), basic_lstm(
        x, None, None, 2, dropout_prob=0.5
    )


def case_gather_tree():
    return layers.gather_tree(tensor([[[2, 3]], [[4, 5]], [[6, 7]]]), tensor([[[0, 0]], [[1, 0]], [[1, 1]]]))


def case_dynamic_rnn_over_sequences_of_sequences():
    x, loop = fluid.data("x", [None, 2], lod_level=2), layers.DynamicRNN()
    x.stop_gradient = False
    rows = np.linspace(0, 1, 12, dtype="float32").reshape(6, 2)
    feed(x, fluid.create_lod_tensor(rows, [[2, 1], [1, 3, 2]], fluid.CPUPlace()))
    with loop.block():
        sentence, before = layers.sequence_pool(loop.step_input(x), "sum"), loop.memory(shape=[2])
        hidden = layers.fc([sentence, before], 2)
        loop.update_memory(before, hidden)
        loop.output(hidden)
    return loop()
