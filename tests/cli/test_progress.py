import time

from cli import progress as terminal
from hetev_core import progress


def test_a_log_gets_a_line_on_what_is_under_way(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0.01)
    expected, written = "... Notes read 2; Reading [labs] 25%\n", ""
    with terminal.shown_progress():
        list(progress.track(range(3), "Finished"))
        progress.advance("Reading [labs]", 0.25)
        for number in progress.track(iter(n for n in range(3)), "Notes read"):
            give_up = time.monotonic() + 30
            while number == 2 and expected not in written and time.monotonic() < give_up:
                time.sleep(0.01)
                written += capsys.readouterr().err
    assert expected in written
