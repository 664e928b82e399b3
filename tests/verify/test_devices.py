"""The choice of device, against stand-in replies of nvidia-smi, and on a real card where there is one."""

import os

import pytest

from paddle_migrate import MigrateError
from paddle_migrate.verify.runtimes import build, devices

V100, T4 = "Tesla V100-SXM2-16GB, 7.0", "Tesla T4, 7.5"
A100, H100 = "NVIDIA A100-SXM4-80GB, 8.0", "NVIDIA H100 80GB HBM3, 9.0"


def card_name(side):
    try:
        return devices.card_for(side).name
    except devices.NoGpu:
        return None


@pytest.fixture
def cards(tmp_path, monkeypatch):
    def answer(*names):
        rows = "".join(f"echo '{index}, GPU-{index}abc, {name}'\n" for index, name in enumerate(names))
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{rows}")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return answer


@pytest.mark.parametrize(
    ("card", "old", "new"), [(V100, True, True), (T4, True, True), (A100, False, True), (H100, False, False)]
)
def test_a_side_gets_only_a_card_that_its_wheel_has_kernels_for(cards, card, old, new):
    cards(card)
    assert (bool(card_name("old")), bool(card_name("new"))) == (old, new)


def test_the_first_usable_card_that_is_visible_is_taken(cards, monkeypatch):
    cards(H100, V100, T4)
    assert card_name("old") == "Tesla V100-SXM2-16GB"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,GPU-2a")
    assert card_name("old") == "Tesla T4"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert card_name("old") is None


@pytest.mark.parametrize(
    ("reply", "why"), [(H100, "no kernels for the NVIDIA H100"), ("[N/A]", "no usable card")]
)
def test_auto_takes_the_cpu_runtimes_and_says_why(cards, reply, why):
    cards(reply)
    chosen = devices.choose("auto", {"old": None, "new": None})
    assert [runtime.python for runtime in chosen.values()] == [build.old_python(), build.new_python()]
    assert all(runtime.card is None and why in runtime.why_not_gpu for runtime in chosen.values())


def test_gpu_refuses_before_it_downloads_anything(cards, tmp_path, monkeypatch):
    cards(A100)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(MigrateError, match=r"old side cannot run on the GPU: .* no kernels .*\(sm_80\)"):
        devices.choose("gpu", {"old": None, "new": None})
    assert not (tmp_path / "cache").exists()


def test_a_failed_trial_kernel_falls_back_to_the_cpu(cards, port):
    cards(V100)
    pythons = {"old_python": build.old_python(), "new_python": build.new_python()}
    result = port("same_dygraph").verify(device="auto", **pythons)
    assert (result.verdict, result.devices) == ("same", {"old": "cpu", "new": "cpu"})
    assert "a trial kernel failed with status 1: this Paddle was built without CUDA" in result.notes[0]


def test_a_side_on_the_gpu_runs_without_tf32_and_with_deterministic_cudnn(tmp_path):
    environment = devices.Runtime(
        "new", tmp_path / "bin/python", devices.Card("GPU-1", "Tesla T4", (7, 5))
    ).environment()
    names = ("CUDA_VISIBLE_DEVICES", "NVIDIA_TF32_OVERRIDE", "FLAGS_cudnn_deterministic")
    assert [environment[name] for name in names] == ["GPU-1", "0", "1"]


@pytest.mark.skipif(not card_name("new"), reason="needs an NVIDIA card that Paddle 2.6.2 has kernels for")
@pytest.mark.parametrize("pair", ["same_dygraph", "same_static_dropout_bn", "same_static_to_dygraph"])
def test_a_right_port_is_the_same_on_a_real_card(port, pair):
    result = port(pair).verify(device="auto")
    assert (result.verdict, result.devices["new"]) == ("same", f"gpu ({card_name('new')})"), result.notes


@pytest.mark.skipif(not (card_name("old") and card_name("new")), reason="needs a card for both versions")
def test_a_fault_is_named_on_a_real_card(port):
    result = port("differ_dropout_mode").verify(device="gpu")
    assert "F.dropout" in result.divergences[0].location.source
    assert all(device.startswith("gpu") for device in result.devices.values())
