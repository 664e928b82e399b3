"""What has no 2.x form that is known to compute the same. Each says why, and what to use."""

from ..engine.rule import Rule, todo
from ..signatures import FLUID, OLD

_FLEET = "paddle.distributed.fleet"
_SERVER = "incubate.fleet.parameter_server"
_QUANTIZATION = "paddle.static.quantization"
_SERVERS = (
    f"2.x sets up parameter servers differently. Use {_FLEET}, with a DistributedStrategy whose "
    "`a_sync` says how the workers wait."
)
_SLIM = "it moved to the PaddleSlim package, whose interface differs. Use its {} tools."


def _each(names: str, advice: str, home: str = "") -> list[Rule]:
    return [todo(f"{home}.{name}".lstrip("."), advice) for name in names.split()]


def _package(name: str, advice: str) -> list[Rule]:
    """Every name that the package exports."""
    members = (OLD.member(f"{FLUID}.{name}", member) for member in OLD.exports(f"{FLUID}.{name}"))
    return [todo(api, advice) for api in members if api in OLD]


_DISTRIBUTED = [
    *_each(
        "DistributeTranspiler DistributeTranspilerConfig",
        f"2.x has no public transpiler. Call {_FLEET}.init, and minimize with its distributed_optimizer.",
    ),
    *_each(
        "GradAllReduce LocalSGD",
        f"2.x has no public transpiler. Call {_FLEET}.init(is_collective=True); its DistributedStrategy "
        "has `localsgd`.",
        "transpiler.collective",
    ),
    *_each("transpiler.HashName transpiler.RoundRobin communicator.Communicator", _SERVERS),
    *_each(f"distributed.fleet.Fleet {_SERVER}.distribute_transpiler.fleet", _SERVERS),
    Rule(f"{FLUID}.{_SERVER}.pslib.fleet", todo=_SERVERS),  # It needs a special build.
    *_package(f"{_SERVER}.distribute_transpiler.distributed_strategy", _SERVERS),
    *_each(
        "convert_dist_to_sparse_program load_persistables_for_increment load_persistables_for_inference",
        _SERVERS,
        "contrib",
    ),
    *_package("incubate.fleet.base.fleet_base", f"2.x has one fleet for every mode. Use {_FLEET} itself."),
    *_each(
        "GeneralRoleMaker MPISymetricRoleMaker RoleMakerBase UserDefinedCollectiveRoleMaker "
        "UserDefinedRoleMaker",
        "2.x learns the roles from other arguments and variables. Start with `python -m "
        f"paddle.distributed.launch`, and use {_FLEET}.PaddleCloudRoleMaker.",
        "incubate.fleet.base.role_maker",
    ),
    *_each(
        "contrib.HDFSClient contrib.multi_download contrib.multi_upload incubate.fleet.utils.hdfs.HDFSClient",
        f"use {_FLEET}.utils.HDFSClient, whose methods have other arguments and raise when they fail.",
    ),
    *_package(
        "incubate.fleet.utils.utils",
        "2.x keeps it only as an internal: import it from paddle.incubate.distributed.fleet.utils.",
    ),
]

_COMPRESSION = [
    *_each("contrib.Compressor", _SLIM.format("compression")),
    *_each("ConfigFactory Context Strategy", _SLIM.format("compression"), "contrib.slim.core"),
    *_package("contrib.slim.distillation", _SLIM.format("`dist`")),
    *_package("contrib.slim.graph", _SLIM.format("`core`")),
    *_package("contrib.slim.nas", _SLIM.format("`nas`")),
    *_package("contrib.slim.prune", _SLIM.format("`prune`")),
    *_package("contrib.slim.searcher", _SLIM.format("`common`")),
    *_each(
        "MKLDNNPostTrainingQuantStrategy QuantizationStrategy TransformForMobilePass",
        _SLIM.format("`quant`"),
        "contrib.slim.quantization",
    ),
    *_each(
        "PostTrainingQuantization WeightQuantization",
        f"the class of this name in {_QUANTIZATION} reads and writes .pdmodel files, and has other "
        "internals. Export with paddle.static.save_inference_model, use that class, and check the accuracy.",
        "contrib.slim.quantization",
    ),
    *_each(
        "Qat2Int8MkldnnPass QatInt8MkldnnPass",
        f"use Quant2Int8MkldnnPass or QuantInt8MkldnnPass of {_QUANTIZATION}, which fuse other operators.",
        "contrib.slim.quantization",
    ),
    *_each(
        "contrib.slim.quantization.quantization_pass._out_scale_op_list",
        f"2.x lists these in {_QUANTIZATION}.quant_config.SUPPORT_QUANTIZATION_OP_DICT.",
    ),
    *_each(
        "contrib.QuantizeTranspiler",
        f"2.x has only the passes. Use {_QUANTIZATION}.QuantizationTransformPass.",
    ),
]

_CONTRIB = [
    *_each(
        "BeamSearchDecoder InitState StateCell TrainingDecoder",
        "2.x has no DynamicRNN. Use a cell with paddle.nn.BeamSearchDecoder and dynamic_decode.",
        "contrib",
    ),
    *_each(
        "rank_attention search_pyramid_hash",
        "paddle.incubate.layers has a function of this name, which may differ. Use it, and compare.",
        "contrib",
    ),
    *_each(
        "match_matrix_tensor sequence_topk_avg_pooling var_conv_2d",
        "2.x has no function for it. Pad the sequences, and use paddle.matmul, topk or a convolution.",
        "contrib",
    ),
    *_each(
        "contrib.tree_conv", "2.6 has no such operator. Gather each node's children, and use paddle.matmul."
    ),
    *_each(
        "contrib.op_freq_statistic", "it needs Python 2. Count `op.type` over program.global_block().ops."
    ),
]

_INTERNALS = [
    *_each(
        "load_op_library",
        "2.x cannot load operators built for 1.x. Rebuild it with paddle.utils.cpp_extension, and import it.",
    ),
    *_each(
        "core.ops", "2.x keeps its raw operators private, and with other arguments. Call the public function."
    ),
    *_package(
        "dygraph.dygraph_to_static.break_continue_transformer",
        "it is a part of the 1.x converter. Use paddle.jit.to_static.",
    ),
    *_each("ComplexVariable", "2.x has complex tensors. Make one with paddle.complex(real, imag)."),
    *_each(
        "annotations.deprecated layers.layer_function_generator.deprecated",
        "use paddle.utils.deprecated, which takes `update_to`, `since` and `reason`.",
    ),
    *_each(
        "autodoc templatedoc",
        "it filled a docstring from an operator's description. Remove it, and write the text out.",
        "layers.layer_function_generator",
    ),
    *_each(
        "generate_activation_fn generate_layer_fn",
        "many operators changed their names and attributes. Call the 2.x function for the operator instead.",
        "layers.layer_function_generator",
    ),
    *(
        rule
        for package in ("device_worker", "trainer_factory")
        for rule in _package(package, "train_from_dataset of paddle.static.Executor sets this up itself.")
    ),
    *_package("default_scope_funcs", "use paddle.static.scope_guard and paddle.static.global_scope."),
]

RULES = [*_DISTRIBUTED, *_COMPRESSION, *_CONTRIB, *_INTERNALS]
