"""Run as a script: exits 0 if this Paddle can convolve, multiply and draw numbers on the first card."""

import sys

import numpy as np
import paddle


def fail(reason: str) -> None:
    """On a line of its own: Paddle leaves its last warning unfinished."""
    sys.exit(f"\n{reason}")


if __name__ == "__main__":
    is_old = paddle.__version__.startswith("1.")
    base = paddle.fluid if is_old else paddle.base
    if not base.core.is_compiled_with_cuda():
        fail("this Paddle was built without CUDA")
    if not base.core.get_cuda_device_count():
        fail("Paddle finds no CUDA device")
    with base.dygraph.guard(base.CUDAPlace(0)):
        convolution = (base.dygraph.Conv2D if is_old else paddle.nn.Conv2D)(2, 2, 3)
        features = convolution(base.dygraph.to_variable(np.ones((1, 2, 6, 6), "float32")))
        product = (base.layers if is_old else paddle).matmul(features, features).numpy()
        if not np.allclose(product, features.numpy() @ features.numpy(), rtol=1e-3) or not product.any():
            fail("the card computed a wrong result")
