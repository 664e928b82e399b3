import contextlib
import copy
import io
import logging

import paddle.compat as compat
import paddle.fluid as fluid
from given import floats
from paddle.fluid import data_feeder, unique_name
from paddle.fluid.layer_helper_base import LayerHelperBase
from paddle.fluid.log_helper import get_logger
from paddle.fluid.proto import framework_pb2
from paddle.fluid.wrapped_decorator import signature_safe_contextmanager, wrap_decorator


def case_text_and_bytes():
    names = [b"a", "b"]
    compat.to_text(names, inplace=True)
    values = b"\xc3\xa9", "é", None, [b"a", "b"], {b"a"}
    return names, compat.to_text({b"k": b"v"}), [(compat.to_text(v), compat.to_bytes(v)) for v in values]


def case_python_2_arithmetic():
    halves = [compat.round(x) for x in (0.5, 2.5, -2.5, 0.0)]
    return halves, compat.round(1.125, 2), 2 * compat.floor_division(3 + 4, 2), compat.long_type("7")


def case_exception_message():
    return compat.get_exception_message(KeyError("lost"))


def case_decorators():
    @signature_safe_contextmanager
    def doubled(x):
        yield 2 * x

    @wrap_decorator
    def negated(function):
        return lambda *arguments: -function(*arguments)

    @negated
    def add(a, b):
        return a + b

    with doubled(3) as six:
        return add(six, 1)


def case_names():
    first = unique_name.generate_with_ignorable_key("step")
    with unique_name.guard(copy.deepcopy(unique_name.generator)):
        second = unique_name.generate("step")
    return first, second, unique_name.generate("step"), unique_name.UniqueNameGenerator("my_")("step")


def refuses(check, *arguments):
    try:
        check(*arguments)
    except TypeError:
        return True
    return False


def case_checks():
    x = floats(2)
    return (
        data_feeder.convert_dtype(x.dtype),
        [refuses(data_feeder.check_type, 1, "n", kind, "op") for kind in (int, str)],
        [refuses(data_feeder.check_dtype, x.dtype, "x", [kind], "op") for kind in ("float32", "int64")],
        [refuses(data_feeder.check_variable_and_dtype, v, "x", ["float32"], "op") for v in (x, 1.0)],
    )


def case_bases():
    return (
        LayerHelperBase("block", "custom").create_parameter(None, [2], "float32"),
        isinstance(fluid.regularizer.L2Decay(0.1), fluid.regularizer.WeightDecayRegularizer),
        get_logger("trainer", logging.ERROR).level,
    )


def case_serialized_descriptions():
    floats(2, 3)
    program = framework_pb2.ProgramDesc.FromString(fluid.default_main_program().desc.serialize_to_string())
    return program.blocks[0].vars[0].name, framework_pb2.VarType.TensorDesc(dims=[2, 3]).dims[1]


def case_flags():
    fluid.set_flags({"FLAGS_eager_delete_tensor_gb": 1.5})
    return fluid.get_flags(["FLAGS_eager_delete_tensor_gb"])


def case_install_check():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        fluid.install_check.run_check()
    return "installed successfully" in printed.getvalue()


def case_a_program_that_is_saved_by_hand():
    blocks = floats(2, 3).block.program.num_blocks
    description = fluid.default_main_program().clone().desc
    description._set_version()
    fluid.core.save_op_compatible_info(description)
    return fluid.Program.parse_from_string(description.serialize_to_string()).num_blocks == blocks
