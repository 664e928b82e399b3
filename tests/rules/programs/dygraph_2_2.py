"""What 2.0 to 2.3 did and 2.4 no longer does. Recorded on 2.2.2."""

import paddle
from given import floats, hidden
from paddle import nn


def case_the_gradient_of_an_intermediate_result():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    squares = x * x
    features = paddle.tanh(squares)
    loss = (features * 3).sum()
    loss.backward()
    return x.grad, squares.grad, features.gradient(), loss.numpy()[0]


class _Explainer:
    def __init__(self, layer):
        self.maps = {}
        layer.register_forward_post_hook(self.remember)

    def remember(self, layer, inputs, output):
        self.maps["last"] = output

    def gradient_of_map(self):
        return self.maps["last"].grad


def case_the_gradient_of_what_a_hook_saw():
    model = nn.Sequential(nn.Tanh(), nn.Sigmoid())
    explainer = _Explainer(hidden(model)[0])
    model(floats(2, 3)).sum().backward()
    return explainer.gradient_of_map()
