import pytest

from paddle_migrate.explain.apis import explain_api, similar_apis
from paddle_migrate.transforms import built_in_rules

RULES = built_in_rules()


@pytest.mark.parametrize(
    "name",
    ["leaky_relu", "layers.leaky_relu", "fluid.layers.leaky_relu()", "paddle.fluid.layers.nn.leaky_relu"],
)
def test_any_spelling_shows_the_new_call_and_the_changed_default(name):
    text = explain_api(name)
    assert "F.leaky_relu(x, negative_slope=alpha" in text
    assert "`alpha` was 0.02 by default and `negative_slope` is 0.01" in text


def test_a_short_name_shows_each_api_that_it_can_mean():
    headings = [part.split()[0] for part in explain_api("embedding").split("\n\n")]
    assert headings == ["paddle.fluid.embedding", "paddle.fluid.layers.embedding"]
    assert "layers.embedding" not in explain_api("fluid.embedding")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("MSRAInitializer", "KaimingUniform"),
        ("reduce_mean", "shape [] where 1.x gave [1]"),
        ("layers.dropout", "training=<is_test>"),
        ("space_to_depth", "another order of elements"),
        ("DistributeTranspiler", "gets a TODO: 2.x has no public transpiler"),
        ("dygraph.FC", "fluid_compat.FC"),
        ("init_on_cpu", "paddle.static.device_guard"),
        ("fluid.layers", "is a module"),
        ("Executor.close", "goes with its class"),
    ],
)
def test_it_says_what_matters(name, words):
    assert words in " ".join(explain_api(name).split())


@pytest.mark.parametrize(
    "name", ["", "no_such_layer", "fluid.layers.nothing", "paddle.nn.Linear", "two words"]
)
def test_an_unknown_name_gives_none(name):
    assert explain_api(name) is None


def test_a_misspelling_is_recognised():
    assert similar_apis("layers.leaky_rleu")[0] == "paddle.fluid.layers.leaky_relu"


def test_every_rule_can_be_explained():
    assert [api for api in RULES if not (explain_api(api) or "").startswith(api)] == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ParallelEnv.nranks", "x.world_size"),
        ("reader.decorate_paddle_reader()", "x.set_sample_list_generator"),
        ("fluid.optimizer.Adam.minimize", "`parameter_list` is `parameters`"),
        ("current_step_lr", "fluid_compat.last_rate(x, ...)"),
        ("ProgramTranslator.get_code", "gets a TODO"),
        ("fluid.framework._non_static_mode", "paddle.in_dynamic_mode"),
    ],
)
def test_methods_fields_and_names_of_2x_are_explained(name, words):
    assert words in " ".join(explain_api(name).split())


def test_every_member_rule_can_be_explained():
    apis = [rule.api for rules in RULES.members.values() for rule in rules]
    assert [api for api in apis if api not in explain_api(api)] == []
