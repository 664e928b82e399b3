"""Errors that people meet on the way from fluid 1.x, by what their messages look like."""

import re
from typing import NamedTuple


class KnownError(NamedTuple):
    """`pattern` is searched for in the message, and `context`, if any, in the whole traceback."""

    pattern: str
    cause: str
    context: str = ""


KNOWN_ERRORS = (
    KnownError(
        r"No module named '?paddle\.fluid|cannot import name '?fluid|'paddle' has no attribute 'fluid'"
        r"|cannot find paddle\.fluid",
        "paddle.fluid was removed in Paddle 2.6. Run paddle-migrate on the code that uses it.",
    ),
    KnownError(
        r"cannot import name '?FC\b|'paddle\.fluid[\w.]*' has no attribute '(FC|Trainer|Inferencer)'"
        r"|No module named '?paddle\.(utils\.plot|v2)",
        "This is code from before Paddle 1.7, which even the last paddle.fluid does not run. "
        "paddle-migrate rewrites it, but has no Paddle that old to verify it against.",
    ),
    KnownError(
        r"has no attribute '_append_decoupled_weight_decay'",
        "A subclass of AdamW uses a private method that left in Paddle 2.4. paddle.optimizer.AdamW now "
        "decays in its own operator, and takes `lr_ratio` for a rate by layer.",
    ),
    KnownError(
        r"Can't call \w+ when full_graph=False",
        "Until 2.4, paddle.jit.to_static always built one whole program. Pass it full_graph=True.",
    ),
    KnownError(
        r"should be one of \[str, bytes, Variable\].*received ?: Value\(",
        "This is a static graph on Paddle 3, which has a new graph format. Run it on 2.6.2, "
        "or migrate it with --to dygraph.",
    ),
    KnownError(
        r"module 'paddle\.base\.libpaddle\.[\w.]*ops[\w.]*' has no attribute",
        "This is a raw operator of an earlier Paddle. Those that are left are in paddle._legacy_C_ops.",
    ),
    KnownError(
        r"'_DataLoaderIter\w+' object has no attribute 'next'",
        "A loader's iterator had a method next() until Paddle 2.4. Write next(iterator).",
    ),
    KnownError(
        r"No module named 'pkg_resources'",
        "setuptools no longer has pkg_resources. Use importlib.metadata, or install setuptools<81.",
    ),
    KnownError(
        r"module 'paddle\.base[\w.]*' has no attribute|cannot import name .* from 'paddle\.base",
        "`fluid` was renamed to `base`, but paddle.base holds only internals. The 1.x layers and "
        "optimizers are now in paddle.static, paddle.nn and paddle.optimizer.",
    ),
    KnownError(
        r"only supported in static graph mode|call 'paddle\.enable_static\(\)'",
        "1.x started in static mode, and 2.x starts in dynamic mode. Call paddle.enable_static() "
        "before the first graph is built, also where an import builds it.",
    ),
    KnownError(
        r"array is 0-dimensional|starting index 0 of slice is out of bounds|len\(\) of unsized object"
        r"|zero-dimensional arrays cannot be concatenated|iteration over a 0-d",
        "A loss or other full reduction had shape [1] until Paddle 2.4, and has shape [] in 2.6. "
        "Write float(loss), or reshape([1]) where the value is made.",
    ),
    KnownError(
        r"only 0-dimensional arrays can be converted to Python scalars",
        "Since 2.4, NumPy refuses an array of one entry as a number. Write x.item() there.",
    ),
    KnownError(
        r"Type promotion only support",
        "Paddle 3 refuses an operator between integers and floats, or int32 and int64. 1.x cast the right "
        "operand to the type of the left one: write x * y.astype(x.dtype) there.",
    ),
    KnownError(
        r"'begin_norm_axis' in Op\(LayerNorm\) should be ?greater than zero",
        "A layer norm got a tensor without a batch axis, which it took until 2.4. Pass it x.unsqueeze(0). "
        "`paddle-migrate --from 2.4` does that for F.layer_norm, and for a layer that visibly gets a vector.",
    ),
    KnownError(
        r"The rank \(\d+\) of X shall be same as rank|of elements of X shall not greater than count",
        "atan2 got two shapes. Until 2.4 it paired their numbers in order, and did not broadcast. "
        "Give both operands one shape, with reshape or paddle.broadcast_tensors.",
    ),
    KnownError(
        r"axis is expected to be in range of \[0, 0\)",
        "concat got 0-D values, which had shape [1] until 2.4. Use paddle.stack, or reshape each to [1].",
    ),
    KnownError(
        r"(add|subtract|multiply|divide|maximum|minimum|pow)\(\) got an unexpected keyword argument 'axis'"
        r"|Broadcast dimension mismatch",
        "elementwise_* lined y up at `axis`, and 2.x lines up the last dimensions. Give y trailing "
        "dimensions of size 1: just dropping `axis` is silently wrong when the sizes happen to fit.",
    ),
    KnownError(
        r"unexpected keyword argument '(act|dim|keep_dim|input|parameter_list|param_attr|regularization"
        r"|num_filters|filter_size|use_cudnn|dropout_prob|is_test)'|missing a required argument: 'x'",
        "The function was renamed for 2.x but its keywords were not: `input` is now `x`, `dim` is `axis`, "
        "`parameter_list` is `parameters`, and `act` is `activation` on fc or a separate call.",
        context=r"paddle|fluid|\b(nn|F|optimizer)\.|'(parameter_list|param_attr|keep_dim|act)'",
    ),
    KnownError(
        r"The fed Variable .* should have dimensions",
        "fluid.layers.data added a batch dimension, and paddle.static.data does not. "
        "Put -1 first in the declared shape, or feed the shape that is declared.",
    ),
    KnownError(
        r"has no attribute 'with_data_parallel'",
        "with_data_parallel was removed. On one device, delete the call. Several need paddle.distributed.",
    ),
    KnownError(
        r"No such file or directory: .*\.pdmodel|json\.exception\.parse_error\.101",
        'load_inference_model now takes a file prefix. For a 1.x folder, pass model_filename="__model__", '
        "and params_filename if the weights are in one file. Paddle 3 also needs FLAGS_enable_pir_api=0.",
    ),
    KnownError(
        r"UnicodeDecodeError",
        "Paddle 3 cannot read a 1.x inference model by default. Set FLAGS_enable_pir_api=0 and pass "
        'model_filename="__model__".',
        context=r"load_inference_model",
    ),
    KnownError(
        r"to load model not exists",
        "load_dygraph took a prefix and gave two dictionaries, and paddle.load takes one file. "
        "Load the .pdparams and .pdopt files separately.",
    ),
    KnownError(
        r"is not found in the provided dict|Optimizer set error",
        "The model's parameter names are not those of the checkpoint, for example because a layer was put "
        "into a Sequential. A skipped layer keeps its starting weights. Keep the 1.x names and positions.",
    ),
    KnownError(
        r"has no attribute 'dynamic_(gru|lstmp?)'",
        "The recurrent layers over LoD input were removed. Rewrite the layer over padded batches, "
        "or append the operator itself, which 2.6.2 still has.",
    ),
    KnownError(
        r"must be (list of )?Tensors?, but got numpy\.ndarray|Python object is not type of .*VarBase"
        r"|incompatible function arguments.*VarBase.*Invoked with:.*\barray\(",
        "Something that is not a tensor was given to an operation in dynamic mode: a NumPy array, or "
        "py_reader, which works only in static graphs. Wrap arrays in paddle.to_tensor (to_variable "
        "in 1.x), and replace py_reader with a data loader.",
    ),
    KnownError(
        r"Descriptors can ?not (not )?be created directly",
        "A _pb2.py file was generated for protobuf 3. Generate it again with a newer protoc, "
        'or pip install "protobuf<3.21", which Paddle 2.6 also works with.',
    ),
    KnownError(
        r"module 'numpy' has no attribute '(int|float|bool|object|str|long|complex)'",
        "NumPy 1.24 removed this alias. Write the plain Python type. np.float was 64 bits wide.",
    ),
    KnownError(
        r"we can only get name of Value|program_to_graph parameter is wrong|conv2d_transpose must be Tensor",
        "Paddle 3 has a new static graph format. Fetch the variable and not its name, "
        "or set FLAGS_enable_pir_api=0.",
    ),
    KnownError(
        r"'(builtin_function_or_method|function|method)' object has no attribute 'dtype'",
        "The Bilinear initializer of Paddle 1.8 takes only float32 weights, and its own error message "
        "has a bug. Make the input float32. Paddle 2.6.2 accepts float64.",
        context=r"initializer|Bilinear|conv2d_transpose|Conv2DTranspose",
    ),
    KnownError(
        r"can ?not re(sh|hs)ape .*(0 elements|unspecified dimension)|numel must be equal or larger.*reshape"
        r"|'shape' (attribute )?in ReshapeOp is invalid.*(size|capacity)[^.]* (=|is) -?0\b"
        r"|Tensor need be reduced must not empty",
        "The tensor is empty, as when a decoder has no live beams or a mask selects nothing, so a -1 or a "
        "reduction has no value. Spell out every dimension, or skip the step when the tensor is empty.",
    ),
    KnownError(
        r"Missing parentheses in call to '(print|exec)'",
        "This is Python 2 code. paddle-migrate rewrites it as Python 3.",
    ),
    KnownError(
        r"libcu\w+\.so|Cannot load cudnn|dynamic library .* not configured|cudnn_dso_handle",
        "A CUDA library could not be loaded. Put the CUDA and cuDNN versions that this Paddle was built "
        "for on LD_LIBRARY_PATH, or use the CPU build.",
    ),
    KnownError(
        r"Cannot use GPU because|no kernel image is available|Cannot use CUDAPlace in CPU only",
        "The code asks for a GPU that this Paddle cannot use. Use CPUPlace, or a build for the card.",
    ),
    KnownError(
        r"Segmentation fault|SIGSEGV|SIGABRT",
        "On Paddle 2.6.2 a NumPy array in the list given to concat ends the process. "
        "Wrap each array in paddle.to_tensor.",
        context=r"concat",
    ),
)


def cause_of(message: str, traceback: str = "") -> str | None:
    for known in KNOWN_ERRORS:
        if re.search(known.pattern, message, re.DOTALL) and re.search(known.context, message + traceback):
            return known.cause
    return None
