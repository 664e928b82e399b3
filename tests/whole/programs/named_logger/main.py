"""A named logger with a handler of its own prints each line once."""
import io
import logging
import sys

sys.stderr = printed = io.StringIO()

import paddle.fluid as fluid

log = logging.getLogger("trainer")
log.addHandler(logging.StreamHandler())
with fluid.dygraph.guard():
    log.warning("loss %f", fluid.layers.ones([1], "float32").numpy()[0])
sys.stderr = sys.__stderr__
print("OUT lines", printed.getvalue().count("loss 1.0"))
