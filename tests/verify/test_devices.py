"""The choice of device, against stand-in replies of nvidia-smi, and on a real card where there is one."""

import os
import shlex
import subprocess

import pytest
from ports import HERE

from paddle_migrate import MigrateError
from paddle_migrate.verify.runtimes import build, devices
from paddle_migrate.verify.runtimes.cards import Card, NoGpu, visible_cards
from paddle_migrate.verify.runtimes.devices import Needs

V100, T4 = "Tesla V100-SXM2-16GB, 7.0", "Tesla T4, 7.5"
A100, H100, B200 = "NVIDIA A100-SXM4-80GB, 8.0", "NVIDIA H100 80GB HBM3, 9.0", "NVIDIA B200, 10.0"
SIDES = [Needs("old", "1.8"), Needs("new", "2.6")]
SLICES = """GPU 0: Tesla T4 (UUID: GPU-0abc)
GPU 1: NVIDIA A100-SXM4-80GB (UUID: GPU-1abc)
  MIG 1g.10gb     Device  0: (UUID: MIG-7f)
GPU 2: Tesla T4 (UUID: GPU-2abc)"""


def card_name(paddle):
    try:
        return devices.card_for(paddle)[0].name
    except NoGpu:
        return None


@pytest.fixture
def cards(tmp_path, monkeypatch):
    def answer(*names, is_old_driver=False):
        rows = "\n".join(f"{index}, GPU-{index}abc, {name}" for index, name in enumerate(names))
        refusal = """*compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;;"""
        cases = f"-L) echo '{SLICES}';; {refusal * is_old_driver} *) echo {shlex.quote(rows)};;"
        (tmp_path / "nvidia-smi").write_text(f'#!/bin/sh\ncase "$1" in {cases} esac\n')
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return answer


@pytest.mark.parametrize(
    ("card", "wheels"),
    [
        (V100, {"1.8": "1.8.5.post107", "2.6": "2.6.2", "3.3": "3.3.1"}),
        (A100, {"2.6": "2.6.2", "3.3": "3.3.1"}),
        (H100, {"2.6": "2.6.2.post120", "3.3": "3.3.1"}),
        (B200, {"3.3": "3.3.1"}),
    ],
)
def test_a_side_gets_the_wheel_that_has_kernels_for_the_card(cards, card, wheels):
    cards(card)
    usable = filter(card_name, ["1.8", "2.4", "2.6", "3.3"])
    assert {paddle: devices.card_for(paddle)[1].paddle.partition("==")[2] for paddle in usable} == wheels


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [
        ("2,GPU-0a", ["GPU-2abc", "GPU-0abc"]),
        ("0,-1,1", ["GPU-0abc"]),
        ("MIG-7f", ["MIG-7f"]),
        ("MIG-GPU-1abc/3/0", ["MIG-GPU-1abc/3/0"]),
        ("-1,0", None),
        ("", None),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(cards, monkeypatch, visible, uuids):
    cards(T4, A100, T4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    if uuids:
        assert [card.uuid for card in visible_cards()] == uuids
        assert visible_cards()[0].capability == ((8, 0) if "MIG" in visible else (7, 5))
    else:
        assert card_name("2.6") is None


def test_an_odd_row_does_not_hide_the_others(cards):
    cards(
        "[Unknown Error], [N/A]\nUnable to determine the device handle for GPU 0000:3B:00.0",
        H100,
        "A, B, 7.5",
    )
    assert [(card.name, card.capability) for card in visible_cards()] == [
        ("[Unknown Error]", None),
        ("NVIDIA H100 80GB HBM3", (9, 0)),
        ("A, B", (7, 5)),
    ]
    assert card_name("1.8") == "A, B"


def test_an_old_driver_gives_only_the_name(cards):
    cards("NVIDIA GeForce RTX 3090", "Tesla P40", is_old_driver=True)
    assert (card_name("1.8"), card_name("2.6")) == ("Tesla P40", "NVIDIA GeForce RTX 3090")


@pytest.mark.parametrize(
    ("reply", "why"), [(B200, "can use with --new-paddle 3.3"), (A100, "about 6 GB: pass --yes")]
)
def test_auto_takes_the_cpu_runtimes_and_says_why(cards, reply, why):
    cards(reply)
    chosen = devices.choose("auto", SIDES)
    assert [runtime.python for runtime in chosen.values()] == [build.old_python(), build.new_python()]
    assert "no kernels" in chosen["old"].why_not_gpu
    assert why in chosen["new"].why_not_gpu


def test_gpu_refuses_before_it_downloads_anything(cards, tmp_path, monkeypatch):
    cards(A100)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(MigrateError, match=r"old side .* no kernels .*\(sm_80\). Try --device new-gpu"):
        devices.choose("gpu", SIDES, agreed=True)
    assert not (tmp_path / "cache").exists()


def test_the_gpu_can_be_required_for_the_new_side_alone(cards, tmp_path):
    cards(A100)
    passes_the_trial = tmp_path / "python"
    passes_the_trial.write_text("#!/bin/sh\n")
    passes_the_trial.chmod(0o755)
    chosen = devices.choose("new-gpu", [SIDES[0], Needs("new", "2.6", passes_the_trial)])
    assert (chosen["old"].card, chosen["new"].card.capability) == (None, (8, 0))
    with pytest.raises(MigrateError, match=r"new side cannot run on the GPU: .* built without CUDA"):
        devices.choose("new-gpu", [SIDES[0], Needs("new", "2.6", build.new_python())])


def test_a_side_on_the_gpu_runs_without_tf32_and_with_deterministic_cudnn(tmp_path):
    card = Card("GPU-1", "Tesla T4", (7, 5))
    environment = devices.Runtime("new", tmp_path / "bin/python", card).environment()
    names = ("CUDA_VISIBLE_DEVICES", "NVIDIA_TF32_OVERRIDE", "FLAGS_cudnn_deterministic")
    assert [environment[name] for name in names] == ["GPU-1", "0", "1"]


WITH_A_STAND_IN_CARD = """
import os, sys
sys.path.append(sys.argv[1])
from probe import gpu_trial, places, runtime
assert gpu_trial.computes_rightly(runtime.base, runtime.CPUPlace())
card = object()
scope = {"CPUPlace": places.stand_in(runtime.CPUPlace, card)}
def asked_from(filename):
    return eval(compile("CPUPlace()", filename, "eval"), scope)
assert asked_from("train.py") is card
assert isinstance(asked_from(runtime.framework.__file__), runtime.CPUPlace)
if os.fork() == 0:
    os._exit(asked_from("train.py") is card)
assert os.wait()[1] == 0
"""


@pytest.mark.parametrize("python", [build.old_python, build.new_python, build.paddle3_python])
def test_the_trial_kernel_runs_and_only_the_scripts_own_cpu_place_is_replaced(python):
    subprocess.run(
        [python(), "-B", "-c", WITH_A_STAND_IN_CARD, HERE.parents[1] / "migrate/verify"], check=True
    )


# Paddle hands a `py_func` copies on the CPU, and passes on whatever it returns.
WATCHING_THE_TAPS = """
import sys
from paddle.base import core
taps, placed, handed = sys.modules["paddle_migrate_probe.taps"], [], []
def lod_tensor(array, place, *lod, make=taps.lod_tensor):
    placed.append(make(array, place, *lod))
    return placed[-1]
def register(tap, register=core._append_python_callable_object_and_return_id):
    def call(*tensors):
        results = tap(*tensors)
        handed.extend(result for result in results if result is not None)
        return results
    return register(call)
taps.lod_tensor, core._append_python_callable_object_and_return_id = lod_tensor, register
"""


def test_each_tensor_that_a_tap_hands_to_a_kernel_is_put_on_the_sides_device(port):
    pair, start = port("same_static_dropout_bn"), "import numpy as np\n"
    pair.edit(start, start + WATCHING_THE_TAPS)
    pair.new.write_text(
        f"{pair.new.read_text()}assert handed and {{*map(id, handed)}} <= {{*map(id, placed)}}\n"
    )
    result = pair.verify()
    assert result.verdict == "same", result.failure


@pytest.mark.skipif(not card_name("2.6"), reason="needs an NVIDIA card that Paddle 2.6.2 has kernels for")
@pytest.mark.parametrize("pair", ["same_dygraph", "same_static_dropout_bn", "same_static_to_dygraph"])
def test_a_right_port_is_the_same_on_a_real_card(port, pair):
    result = port(pair).verify(device="new-gpu", yes=True)
    assert (result.verdict, result.devices["new"]) == ("same", f"gpu ({card_name('2.6')})"), result.notes


@pytest.mark.skipif(not (card_name("1.8") and card_name("2.6")), reason="needs a card for both versions")
def test_a_fault_is_named_on_a_real_card(port):
    result = port("differ_dropout_mode").verify(device="gpu", yes=True)
    assert "F.dropout" in result.divergences[0].location.source
    assert all(device.startswith("gpu") for device in result.devices.values())
