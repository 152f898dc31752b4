"""What all calls to Google share: credentials, patience, and messages for when they fail."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import google.auth
import requests
import urllib3
from google.api_core import exceptions
from google.api_core.retry import Retry
from google.auth import impersonated_credentials
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse

from beam_jobs.cloud import Access, CloudError, Unreachable

ANSWER_SECONDS = 60.0
"""How long a connection may stay silent."""
PATIENCE_SECONDS = 300.0
"""How long a call is repeated."""
FIRST_PAUSE_SECONDS = 1.0

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_BROKEN_CONNECTION = (ConnectionError, TransportError, requests.RequestException, urllib3.exceptions.HTTPError)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_SIGN_IN = "Sign in with `gcloud auth application-default login`"


def credentials(access: Access) -> Any:
    """Anonymous for someone who has not signed in, which is enough for a public bucket."""
    logging.getLogger("google.auth").setLevel(logging.ERROR)  # It asks for a default project, which hetev never uses.
    try:
        own, _ = google.auth.default(scopes=_SCOPES)
    except DefaultCredentialsError:
        if access.impersonate:
            raise
        return AnonymousCredentials()
    if not access.impersonate:
        return own
    *delegates, account = access.impersonate.split(",")
    return impersonated_credentials.Credentials(own, account, _SCOPES, delegates)


def patiently() -> dict[str, Any]:
    """The arguments with which a client's method outlasts throttling, silence and dropped connections."""
    retry = Retry(_may_pass, initial=FIRST_PAUSE_SECONDS, maximum=30 * FIRST_PAUSE_SECONDS, timeout=PATIENCE_SECONDS)
    return {"retry": retry, "timeout": ANSWER_SECONDS}


@contextmanager
def explained(what: str, access: Access) -> Iterator[None]:
    """Turns Google's errors into a CloudError that says what to do. `what` is a path, or names a service."""
    try:
        yield
    except (exceptions.GoogleAPIError, GoogleAuthError, DataCorruption, *_BROKEN_CONNECTION) as error:
        raise _explanation(error, what, access) from None


def reason(error: BaseException) -> str:
    """Google's own sentence, without the request and the JSON around it."""
    response = getattr(error, "response", None)
    if isinstance(response, requests.Response):
        with suppress(ValueError, LookupError, TypeError):
            return response.json()["error"]["message"].rstrip(". ")
        return (response.text[:300] or response.reason).rstrip(". ")
    if isinstance(error, exceptions.GoogleAPICallError):
        return error.message.rstrip(". ")
    return type(error).__name__


def _explanation(error: Exception, what: str, access: Access) -> CloudError:
    cause = error.cause if isinstance(error, exceptions.RetryError) else error
    if cause is not error or _may_pass(error):
        return Unreachable(
            f"{what} cannot be reached, or is overloaded ({reason(cause)}). Check the network, then repeat the command."
        )
    if isinstance(error, GoogleAuthError):
        if access.impersonate:
            return CloudError(
                f"Google Cloud did not let you act as {access.impersonate}. {_SIGN_IN}, and check that you have "
                "roles/iam.serviceAccountTokenCreator on that account."
            )
        return CloudError(f"Google Cloud refused {what}: your sign-in is missing or has expired. {_SIGN_IN}.")
    if isinstance(error, exceptions.Unauthorized | exceptions.Forbidden):
        roles = f"the roles of {access.impersonate}" if access.impersonate else "your roles"
        return CloudError(f"Google Cloud refused {what}: {reason(error)}. {_SIGN_IN}, and check the path and {roles}.")
    return CloudError(f"Google Cloud refused {what}: {reason(error)}. Correct that, then repeat the command.")


def _may_pass(error: Exception) -> bool:
    if isinstance(error, exceptions.GoogleAPICallError):
        return error.code in _PASSING_STATUSES
    if isinstance(error, InvalidResponse):  # of an upload or a download
        return error.response.status_code in _PASSING_STATUSES
    if isinstance(error, GoogleAuthError) and error.retryable:
        return True
    return isinstance(error, (DataCorruption, *_BROKEN_CONNECTION))
