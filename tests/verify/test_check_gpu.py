"""`check-gpu`, with the CPU in the place of a card."""


def test_it_verifies_a_sample_and_finds_a_planted_fault(cli):
    run = cli("check-gpu", "transformer", "--device", "cpu")
    report = run.out.decode()
    assert run.status == 0, report
    assert "ok  transformer: same" in report
    assert "ok  transformer with a planted fault: differs" in report
    assert "new: Paddle 2.6.2 on cpu" in report


def test_it_does_not_pass_without_a_card(cli, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    run = cli("check-gpu")
    assert run.status == 2
    assert "FAILED  unet: the new side cannot run on the GPU" in run.out.decode()
