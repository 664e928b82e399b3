"""A dygraph Layer appends the operators of a CRF, which Paddle 3 has dropped."""

import numpy as np
import paddle.fluid as fluid
from weights import fixed, show_all


class Crf(fluid.dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.moves = self.create_parameter([5, 3], fixed("moves", 5, 3))

    def forward(self, scores, truth, lengths):
        names = "Alpha", "EmissionExps", "TransitionExps", "LogLikelihood"
        results = {name: [self._helper.create_variable_for_type_inference("float32")] for name in names}
        inputs = {"Emission": [scores], "Transition": self.moves, "Length": [lengths]}
        self._helper.append_op(type="linear_chain_crf", inputs={**inputs, "Label": [truth]}, outputs=results, attrs={})
        path = self._helper.create_variable_for_type_inference("int64")
        self._helper.append_op(type="crf_decoding", inputs=inputs, outputs={"ViterbiPath": [path]}, attrs={})
        return results["LogLikelihood"][0], path


with fluid.dygraph.guard():
    random, crf = np.random.RandomState(0), Crf()
    arrays = random.randn(2, 4, 3).astype("float32"), random.randint(0, 3, (2, 4)), np.array([4, 2])
    scores, truth, lengths = map(fluid.dygraph.to_variable, arrays)
    scores.stop_gradient = False
    costs, path = crf(scores, truth, lengths)
    fluid.layers.mean(costs).backward()
    show_all("crf", costs.numpy(), path.numpy(), crf.moves.gradient(), scores.gradient())
