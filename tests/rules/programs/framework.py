import numpy as np
import paddle.fluid as fluid
from paddle.fluid import core, executor, framework, layers


def case_parts_of_a_program():
    weight = layers.create_parameter([2], "float32", "w", default_initializer=fluid.initializer.Constant(2))
    layers.tanh(weight)
    block, marks = fluid.default_main_program().global_block(), core.op_proto_and_checker_maker
    graph = framework.IrGraph(core.Graph(block.program.desc))
    fluid.Executor(fluid.CPUPlace()).run(fluid.default_startup_program())
    return (
        isinstance(block, framework.Block) and isinstance(block.ops[0], framework.Operator),
        block.ops[0].attr(marks.kOpRoleAttrName()) == int(marks.OpRole.Forward),
        [node.name() for node in graph.all_op_nodes()],
        framework.OpProtoHolder.instance().get_op_proto("tanh").type,
        framework.grad_var_name(framework._get_var("w").name) == "w" + core.grad_var_suffix(),
        framework.dtype_is_floating(framework.convert_np_dtype_to_dtype_(np.float32)),
        framework._get_var("w", fluid.default_main_program()).name,
        executor._fetch_var("w"),
        executor.as_numpy(fluid.global_scope().find_var("w").get_tensor()),
        executor.FetchHandler({"w": weight}, 5).period_secs,
    )


def case_switching_programs():
    main, start = fluid.Program(), fluid.Program()
    framework.switch_main_program(main)
    framework.switch_startup_program(start)
    return fluid.default_main_program() is main, fluid.default_startup_program() is start


def case_places():
    place = core.Place()
    place.set_place(fluid.CPUPlace())
    return (
        place.is_cpu_place(),
        type(core.is_compiled_with_mkldnn()).__name__,
        fluid.cuda_pinned_places.__name__,
    )


def case_no_places_without_a_card():
    try:
        return len(fluid.cuda_places())
    except AssertionError as error:
        return "CUDA" in str(error)
