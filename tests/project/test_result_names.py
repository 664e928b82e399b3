import pytest

import paddle_migrate

MODEL = "from paddle.fluid import layers\nx = layers.data('x', [3])\nlayers.cos_sim(x, layers.fc(x, 3))\n"


@pytest.mark.parametrize(
    ("config", "lines"),
    [
        ("feed: [x]\nfetch: ['cos_sim_0.tmp_0']", [2]),
        ("fetch: [fc_0.tmp_1]", []),
        ("fetch: [softmax_0.tmp_0]", []),
        ("fetch: [save_infer_model/cos_sim_0.tmp_0]  # cos_sim_0.tmp_0", []),
    ],
)
def test_a_configuration_that_names_a_result_of_the_project_is_reported(tree, config, lines):
    findings = paddle_migrate.plan(tree({"model.py": MODEL, "config.yaml": config.encode()})).findings
    assert [(f.kind, f.path.name, f.line) for f in findings] == [("todo", "config.yaml", n) for n in lines]


def test_a_docstring_calls_no_layer(tree):
    model = f'"""This was\nsoftmax(x) once."""\n{MODEL}'
    assert not paddle_migrate.plan(tree({"model.py": model, "a.yaml": "fetch: [softmax_0.tmp_0]"})).findings
