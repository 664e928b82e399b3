import pytest

import paddle_migrate

LAUNCH = "python -m paddle.distributed.launch"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"{LAUNCH} --selected_gpus=0,1 train.py", [(1, "--gpus")]),
        (f"{LAUNCH} --selected_gpu 0,1 --log_level 20 train.py", [(1, "--gpus"), (1, "INFO")]),
        (
            f"cd a\r\n{LAUNCH} $MORE \\\r\n  --node_ip=$(hostname -i) \\\r\n  --started_port 1 a.py",
            [(3, "--host"), (4, "--start_port")],
        ),
        (f"{LAUNCH} --use_paddlecloud train.py --node_ip a", [(1, "Remove")]),
        (f"{LAUNCH} --gpus 0,1 --log_dir logs train.py --selected_gpus 0", []),
        (f"# {LAUNCH} --selected_gpus=0,1 train.py", []),
    ],
)
def test_flags_that_the_launcher_dropped_are_reported(tree, script, expected):
    folder = tree({"train.py": "import paddle.fluid as fluid\n", "run.sh": script.encode()})
    findings = paddle_migrate.plan(folder).findings
    assert len(findings) == len(expected)
    for finding, (line, words) in zip(findings, expected, strict=True):
        assert (finding.kind, finding.path.name, finding.line) == ("todo", "run.sh", line)
        assert words in finding.message
