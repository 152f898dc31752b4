"""hetev.export"""

import os
from dataclasses import dataclass
from pathlib import Path

from hetev_core.errors import DataError
from keras_models.export import export_run


@dataclass(frozen=True)
class Export:
    path: Path
    withheld: int  # codes and categories

    def __fspath__(self) -> str:
        return str(self.path)


def export(
    run: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    min_patients: int = 11,
    overwrite: bool = False,
) -> Export:
    """Copies an event model's run without its patients' ids, its predictions and its rare strings.

    Args:
        run: The run, or its folder.
        out: The copy's folder. By default it is exports/RUN.
        min_patients: Codes and categories seen in fewer training patients are withheld.
        overwrite: Replace an earlier copy.

    Returns:
        The copy's path, and how many codes and categories it withholds.

    Example:
        >>> shared = hetev.load_run(hetev.export("runs/a"))
    """
    if min_patients < 1:
        raise DataError(f"--min-patients is at least 1, and got {min_patients}.")
    folder = Path(run)
    copy = Path(out or Path("exports") / folder.resolve().name)
    return Export(copy, export_run(folder, copy, min_patients=min_patients, overwrite=overwrite))
