# mypy: ignore-errors
"""Google's clients and Beam's worker processes run only where loopback is the one network interface."""

import shutil
import socket
import subprocess

_NAMESPACE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def isolated(command):
    """The command as it runs in a new network namespace, or None where this system cannot make one."""
    if not shutil.which("unshare") or subprocess.run([*_NAMESPACE, "true"], capture_output=True).returncode:
        return None
    return [*_NAMESPACE, *command]
