"""`import hetev` is quick because it loads nothing heavy, and it leaves the process as it was."""

import inspect
import re
import subprocess
import sys

import pytest
import typer

import hetev
from cli.app import app

UNTOUCHED = """
import gc, logging, os, signal, sys, threading, warnings

def state():
    return (
        dict(os.environ), os.umask(0o22), list(sys.meta_path), gc.get_threshold(), signal.getsignal(signal.SIGTERM),
        threading.active_count(), list(warnings.filters), list(logging.root.handlers),
    )

os.umask(0o22)
before = state()
import hetev
assert state() == before
heavy = {"apache_beam", "cli", "keras", "numpy", "pyarrow", "rich", "tensorflow", "typer"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
"""
COMMANDS = typer.main.get_command(app).commands


def test_importing_changes_nothing():
    subprocess.run([sys.executable, "-c", UNTOUCHED], check=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_a_documented_function(name):
    function = getattr(hetev, name)
    assert inspect.isfunction(function)
    assert all(heading in function.__doc__ for heading in ("Args:", "Returns:", "Example"))


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if not hasattr(command, "commands")])
def test_each_option_is_a_keyword_argument_in_the_docstring(name):
    options = {option.name for option in COMMANDS[name].params if option.param_type_name == "option"}
    assert options - {"json"} <= set(re.findall(r"\w+", getattr(hetev, name).__doc__))


def test_a_users_own_modules_shadow_nothing(tmp_path):
    for name in "cli", "reporting":
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('The module of the user was imported')")
    program = "import hetev; [getattr(hetev, name) for name in hetev.__all__]"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
