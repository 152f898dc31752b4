import pytest
from jupyter_client.manager import run_kernel

from hetev_core import progress

CELL = """
import time
from hetev_core.progress import step
with step("Reading notes", total=4) as reading:
    reading.advance()
    time.sleep(2)
"""


def shown():
    return [str(step) for step in progress.open_steps()]


def test_steps_nest_and_close_after_an_error():
    with pytest.raises(ZeroDivisionError), progress.step("Training"):
        for number in progress.track([1, 1, 0, 1], "Epochs"):
            seen = shown()
            _ = 1 / number
    assert seen == ["Training", "Epochs 50%"]
    assert shown() == []


def test_only_a_pipelines_newest_stage_is_shown():
    with progress.step("Building"):
        progress.advance("Reading", 1)
        progress.advance("Writing", 0.25)
        progress.advance("Writing", 0.25)
        assert shown() == ["Building", "Writing 50%"]
    assert shown() == []


def test_a_notebook_shows_progress_and_clears_it():
    messages = []
    with run_kernel(kernel_name="python3") as kernel:
        kernel.execute_interactive(CELL, output_hook=messages.append, timeout=120)
    texts = [each["content"]["data"]["text/plain"] for each in messages if each["msg_type"] == "update_display_data"]
    assert "Reading notes 25%" in texts
    assert texts[-1] == ""
