"""Keeps every test off the network, and finds the real test data."""

import ipaddress
import os
import sys
import tempfile
from pathlib import Path

# Google's clients read these on import. Without them they look for credentials at the cloud metadata address.
os.environ.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
_no_credentials = tempfile.TemporaryDirectory()
os.environ.update(
    NO_GCE_CHECK="true",
    GCE_METADATA_IP="127.0.0.1",
    GCE_METADATA_HOST="127.0.0.1",
    GCE_METADATA_ROOT="127.0.0.1",
    CLOUDSDK_CONFIG=_no_credentials.name,
)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def _is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "localhost")


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        raise RuntimeError(f"A test tried to reach {host}")


sys.addaudithook(_refuse_other_hosts)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("HETEV_TEST_DATA"):
        pytest.skip("HETEV_TEST_DATA is not set")
    return Path(os.environ["HETEV_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A folder with events.parquet, labels.parquet and their lake."""
    from tests.planted import preprocess, write_planted

    folder = tmp_path_factory.mktemp("planted")
    write_planted(folder)
    preprocess(folder)
    return folder
