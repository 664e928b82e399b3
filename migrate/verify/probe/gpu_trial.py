"""Run as a script: exits 0 if this Paddle can convolve, multiply and draw numbers on the first card."""

import sys
from typing import Any

import numpy as np
import paddle


def fail(reason: str) -> None:
    """On a line of its own: Paddle leaves its last warning unfinished."""
    sys.exit(f"\n{reason}")


def computes_rightly(base: Any, place: Any) -> bool:
    is_old = paddle.__version__.startswith("1.")
    with base.dygraph.guard(place):
        convolution = (base.dygraph.Conv2D if is_old else paddle.nn.Conv2D)(2, 2, 3)
        to_tensor = base.dygraph.to_variable if is_old else paddle.to_tensor
        features = convolution(to_tensor(np.ones((1, 2, 6, 6), "float32")))
        product = (base.layers if is_old else paddle).matmul(features, features).numpy()
        return bool(product.any()) and np.allclose(product, features.numpy() @ features.numpy(), rtol=1e-3)


if __name__ == "__main__":
    base = getattr(paddle, "base", None) or paddle.fluid
    if not base.core.is_compiled_with_cuda():
        fail("this Paddle was built without CUDA")
    if not base.core.get_cuda_device_count():
        fail("Paddle finds no CUDA device")
    if not computes_rightly(base, base.CUDAPlace(0)):
        fail("the card computed a wrong result")
