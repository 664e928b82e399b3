"""The operators that 1.8 could quantize, which tools check their settings against."""

WEIGHT_QUANTIZED_OPERATORS = ["conv2d", "depthwise_conv2d", "mul", "matmul"]

QUANTIZED_ACTIVATIONS = ["relu", "relu6", "leaky_relu", "tanh", "swish"]

INPUT_QUANTIZED_OPERATORS = """
    pool2d elementwise_add concat softmax argmax transpose equal gather greater_equal greater_than less_equal
    less_than mean not_equal reshape reshape2 bilinear_interp nearest_interp trilinear_interp slice squeeze
    elementwise_sub mul matmul relu relu6 leaky_relu tanh swish
""".split()
