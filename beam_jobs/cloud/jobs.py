"""Asking the Dataflow service about a job. Beam can only follow one that the same process submitted."""

import time
from contextlib import suppress
from functools import cache
from typing import Any

from google.api_core import exceptions
from google.cloud import dataflow_v1beta3 as api
from msgspec import Struct, field
from msgspec.structs import replace

from beam_jobs.cloud import Access, current_access
from beam_jobs.cloud.calls import credentials, explained, patiently

ENDED = ("DONE", "FAILED", "CANCELLED", "UPDATED", "DRAINED", "FORGOTTEN")
_NEW_SECONDS = 24 * 3600


class Job(Struct, frozen=True):
    project: str
    region: str
    name: str  # no other job has it
    id: str | None = None  # once Dataflow has accepted it
    planned_at: float = field(default_factory=time.time)

    @property
    def link(self) -> str:
        return f"https://console.cloud.google.com/dataflow/jobs/{self.region}/{self.id}?project={self.project}"

    def found(self) -> "Job | None":
        """The job with its id, or None if Dataflow has never received it."""
        if self.id:
            return self
        with self._explained():
            listed = _client(api.JobsV1Beta3Client).list_jobs(self._place() | {"name": self.name}, **patiently())
            return next((replace(self, id=job.id) for job in listed if job.name == self.name), None)

    def state(self) -> str:
        """Such as PENDING, RUNNING, or one of ENDED."""
        with self._explained(), suppress(exceptions.NotFound):
            job = _client(api.JobsV1Beta3Client).get_job(self._place() | {"job_id": self.id}, **patiently())
            return job.current_state.name.removeprefix("JOB_STATE_")
        # Dataflow may not know a new job at first, and forgets an old one after a month.
        return "PENDING" if time.time() - self.planned_at < _NEW_SECONDS else "FORGOTTEN"

    def ask_to_cancel(self) -> None:
        """Dataflow declines while a job is starting, and once it has ended. So ask until it has ended."""
        request = self._place() | {"job_id": self.id, "job": {"requested_state": api.JobState.JOB_STATE_CANCELLED}}
        with self._explained(), suppress(exceptions.BadRequest, exceptions.NotFound):
            _client(api.JobsV1Beta3Client).update_job(request, **patiently())

    def last_error(self) -> str:
        """From the job's log, or else empty."""
        request = self._place() | {"job_id": self.id, "minimum_importance": api.JobMessageImportance.JOB_MESSAGE_ERROR}
        with self._explained():
            messages = list(_client(api.MessagesV1Beta3Client).list_job_messages(request, **patiently()))
        return messages[-1].message_text.strip() if messages else ""

    def _place(self) -> dict[str, Any]:
        return {"project_id": self.project, "location": self.region}

    def _explained(self) -> Any:
        return explained(f"Dataflow in project {self.project}", current_access())


def _client(kind: type) -> Any:
    return _client_with(kind, current_access())


@cache
def _client_with(kind: type, access: Access) -> Any:
    options = {"api_endpoint": access.dataflow_endpoint} if access.dataflow_endpoint else None
    return kind(credentials=credentials(access), transport="rest", client_options=options)
