import pytest

from paddle_migrate import migrate_source

HEAD = "from paddle.fluid.layer_helper import LayerHelper\n\nhelper = LayerHelper('own')\n"


def todos(code):
    first = migrate_source(f"{HEAD}{code}\n")
    assert migrate_source(first.text).text == first.text
    return [finding.message for finding in first.findings if finding.kind == "todo"]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("helper.append_op(type='cos_sim', inputs={'X': x})", "no operator `cos_sim`"),
        ("block._insert_op(3, 'squeeze', inputs={'X': x})", "no operator `squeeze`"),
        ("helper.append_op('flip', attrs={'dims': [0]})", "ignores `dims`"),
        ("given = {'X': x}\ngiven['RoisLod'] = n\nhelper.append_op('roi_align', given)", "ignores `RoisLod`"),
    ],
)
def test_an_operator_that_is_gone_or_changed_is_marked(code, words):
    (todo,) = todos(code)
    assert words in todo


@pytest.mark.parametrize(
    "code",
    [
        "helper.append_op(type='conv2d', attrs={'strides': [1, 1], 'use_cudnn': True, 'use_mkldnn': False})",
        "helper.append_op(type='dropout', attrs={'fix_seed': True, 'seed': 1})",
        "helper.append_op(type='roi_align', inputs={'X': x, 'ROIs': boxes})",
        "helper.append_op(type='an_operator_of_ours')",
        "helper.append_op(type=kind)",
    ],
)
def test_others_raise_no_alarm(code):
    assert todos(code) == []
