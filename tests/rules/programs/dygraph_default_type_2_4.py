"""Code for 2.0 to 2.4 that makes float64 the default type. Recorded on 2.4.2."""

import paddle


def case_constants_stay_float32():
    paddle.set_default_dtype("float64")
    wide, total = paddle.to_tensor([0.5, 2.0]), paddle.zeros([2])
    total += wide
    made = paddle.ones([2]), paddle.full([2], 3), paddle.eye(2), paddle.linspace(0, 1, 2)
    return made, total, wide * paddle.ones([2]), wide.sum().numpy()[0]
