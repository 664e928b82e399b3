"""Fails on 1.8.5: the Bilinear initializer takes only float32."""

import paddle.fluid as fluid

image = fluid.data("image", [None, 2, 4, 4], "float64")
kernel = fluid.ParamAttr(initializer=fluid.initializer.Bilinear())
larger = fluid.layers.conv2d_transpose(image, 2, filter_size=4, stride=2, param_attr=kernel)
