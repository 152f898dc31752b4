import time

from beam_jobs import progress as steps
from cli import progress


def test_a_log_gets_a_line_on_what_is_under_way(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    expected, written = "... Reading [labs] 25%; Notes read 2\n", ""
    with progress.progress_bars() as bars:
        list(bars.track(range(3), description="Finished"))
        steps.advance("Reading [labs]", 0.25)
        for number in bars.track(iter(n for n in range(3)), description="Notes read"):
            give_up = time.monotonic() + 30
            while number == 2 and expected not in written and time.monotonic() < give_up:
                time.sleep(0.01)
                written += capsys.readouterr().err
    assert expected in written
