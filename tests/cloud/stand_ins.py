# mypy: ignore-errors
"""Cloud Storage, Dataflow and Google's token services on one loopback port, with a made-up account."""

import json
import os
from contextlib import contextmanager
from functools import cache
from unittest import mock

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.cloud.fake_dataflow import FakeDataflow
from tests.cloud.fake_storage import FakeStorage
from tests.cloud.isolation import is_isolated
from tests.cloud.server import Answer, Server

USER = "user@hetev-test.example"


class Cloud:
    """A token is the name of its account, so each request shows who made it."""

    def __init__(self):
        self.server = Server()
        self.storage = FakeStorage(self.server, ["records", "lakes"])
        self.dataflow = FakeDataflow(self.server, self.storage)
        self.server.route("POST /token", lambda request: Answer({"access_token": USER, "expires_in": 3600}))
        self.server.route(
            "POST /impersonate/(.+)",
            lambda request, account: Answer({"accessToken": account, "expireTime": "2999-01-01T00:00:00Z"}),
        )
        self.options = ["--project=hetev-test", "--region=us-central1", f"--dataflow_endpoint={self.server.url}"]


@contextmanager
def stand_ins(folder):
    """Within the block, this process and its children take the stand-ins for Google."""
    assert is_isolated(), "Google's clients must not run where they could reach a network"
    cloud = Cloud()
    account = {"type": "service_account", "client_email": USER, "token_uri": f"{cloud.server.url}/token"}
    (folder / "account.json").write_text(json.dumps(account | {"private_key": _key()}))
    environment = {
        "STORAGE_EMULATOR_HOST": cloud.server.url,
        "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "account.json"),
        "CLOUDSDK_CONFIG": str(folder / "no-settings"),
        "NO_GCE_CHECK": "true",
        **dict.fromkeys(["GCE_METADATA_IP", "GCE_METADATA_HOST", "GCE_METADATA_ROOT"], "127.0.0.1"),
    }
    with mock.patch.dict(os.environ, environment):
        os.environ.pop("GOOGLE_CLOUD_PROJECT", None)
        with mock.patch(
            "google.auth.iam._build_iam_endpoint", lambda name, *_: f"{cloud.server.url}/impersonate/{name}"
        ):
            try:
                yield cloud
            finally:
                cloud.server.stop()


@cache
def _key():
    key = rsa.generate_private_key(65537, 2048)
    encoding, layout = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(encoding, layout, serialization.NoEncryption()).decode()
