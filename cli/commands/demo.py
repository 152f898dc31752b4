import subprocess
import sys
from pathlib import Path

import typer

from hetev_core.errors import DataError

FOLDER = Path("hetev-demo")
MARKER = "GENERATED.txt"
# Run inside FOLDER. A rerun replaces what these write, and leaves alone whatever else the user has put there.
STEPS = [
    "preprocess hospital",
    "inspect",
    "train helstm --overwrite",
    "train gbt --overwrite",
    "train word2vec --overwrite",
    "train crf --annotations annotations/train --overwrite",
    "evaluate runs/crf-train-0 --annotations annotations/test",
    "extract lake --out cases --overwrite",
    "report",
]


def command() -> None:
    """Generate a small hospital, train on it and write a report, all under ./hetev-demo/.

    Example: hetev demo
    """
    from clinical_text.words.features import has_gensim
    from hetev.demo.hospital import PATIENTS, write_hospital
    from hetev_core.folders import make_private, only_writer

    if not (FOLDER / MARKER).exists():
        if FOLDER.exists() and (FOLDER.is_file() or any(FOLDER.iterdir())):
            raise DataError(f"{FOLDER} exists and is not the demo's, so it is left alone. Run the demo elsewhere.")
        make_private(FOLDER)
        (FOLDER / MARKER).write_text(
            "`hetev demo` invented the patients in hospital/ and annotations/, and rewrites them on each run.\n"
        )
    with only_writer(FOLDER, inside="hospital"):
        typer.echo(f"Generating {PATIENTS:,} invented patients in {FOLDER / 'hospital'}, in MIMIC-III's layout.")
        write_hospital(FOLDER / "hospital", annotations=FOLDER / "annotations")
        typer.secho(f"\n$ cd {FOLDER}", bold=True)
        for step in (step for step in STEPS if has_gensim() or "word2vec" not in step):
            typer.secho(f"\n$ hetev {step}", bold=True)
            if subprocess.run([sys.executable, "-P", "-m", "cli", *step.split()], cwd=FOLDER).returncode:
                raise DataError(f"The demo stopped at `hetev {step}`.")
    typer.echo(f"\nOpen {(FOLDER / 'report.html').resolve().as_uri()}")
    typer.echo(f"and {(FOLDER / 'cases' / 'review.html').resolve().as_uri()}")
    typer.echo("Its data are generated. For real results, run the same commands on your own records.")
