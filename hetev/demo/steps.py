"""What the demo does, step by step."""

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import hetev
from clinical_text.words.features import has_gensim
from hetev.demo.hospital import write_hospital
from hetev.reporting.generated import GENERATED_SUBJECTS
from hetev_core.errors import DataError
from hetev_core.folders import make_private, only_writer
from hetev_core.progress import step

MARKER = "GENERATED.txt"

STEPS: list[tuple[str, dict[str, Any]]] = [
    ("preprocess hospital", {}),
    ("train helstm", {"overwrite": True}),
    ("train gbt", {"overwrite": True}),
    ("explain runs/helstm-death-0 hospital", {"subject": GENERATED_SUBJECTS[2], "out": "explanation.html"}),
    ("train word2vec", {"overwrite": True}),
    ("train crf", {"annotations": "annotations/train", "overwrite": True}),
    ("evaluate runs/crf-train-0", {"annotations": "annotations/test"}),
    ("extract lake", {"out": "cases", "overwrite": True}),
    ("report", {}),
]
"""A command with its arguments, and its options. Paths are within the demo's folder."""


def run_steps(folder: Path, on_command: Callable[[str], object]) -> None:
    _claim(folder)
    with only_writer(folder, inside="hospital"), chdir(folder):
        with step("Inventing patients"):
            write_hospital(Path("hospital"), annotations=Path("annotations"))
        for words, options in STEPS:
            if "word2vec" in words and not has_gensim():
                continue
            command = _as_command(words, options)
            on_command(command)
            name, *arguments = words.split()
            try:
                getattr(hetev, name)(*arguments, **options)
            except DataError as error:
                raise DataError(f"The demo stopped at `{command}`: {error}") from None


def _claim(folder: Path) -> None:
    if (folder / MARKER).exists():
        return
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise DataError(f"{folder} exists and is not the demo's, so it is left alone. Run the demo elsewhere.")
    make_private(folder)
    (folder / MARKER).write_text("`hetev demo` invented all the patients here, and rewrites them on each run.\n")


def _as_command(words: str, options: dict[str, Any]) -> str:
    flags = [f"--{name}" if value is True else f"--{name} {value}" for name, value in options.items()]
    return " ".join(["hetev", words, *flags])
