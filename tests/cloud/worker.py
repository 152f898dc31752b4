# mypy: ignore-errors
"""A Beam worker that can import the unpacked wheel, the standard library, and only what the wheel requires."""

import runpy
import sys
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

site = Path(sys.argv.pop())
installed = {canonicalize_name(package.name): package for package in distributions()}
required = set()


def require(package, extras):
    for needed in map(Requirement, package.requires or ()):
        name = canonicalize_name(needed.name)
        applies = not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras))
        if applies and (name, *needed.extras) not in required and name in installed:
            required.add((name, *needed.extras))
            require(installed[name], needed.extras)


def modules_of(names):
    records = [line for name in names for line in (installed[name].read_text("RECORD") or "").splitlines()]
    return {line.partition("/")[0].partition(".")[0] for line in records}


require(Distribution.at(next(site.glob("*.dist-info"))), ())
allowed = modules_of({name for name, *_ in required}) | {path.name for path in site.iterdir()}
absent = (modules_of(installed) | {"hetev", "cli", "keras_models", "tests"}) - allowed


class Refuser:
    def find_spec(self, name, *_):
        if name in absent:
            raise ModuleNotFoundError(f"Workers have no {name}", name=name)


sys.meta_path.insert(0, Refuser())
sys.path.insert(0, str(site))
runpy.run_module("apache_beam.runners.worker.sdk_worker_main", run_name="__main__")
