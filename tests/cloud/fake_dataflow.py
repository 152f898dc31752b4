# mypy: ignore-errors
"""As much of Dataflow's API as hetev and Beam use. It runs a job from its staged files, on Beam's own runner."""

import io
import json
import shlex
import sys
import threading
import zipfile
from dataclasses import dataclass
from pathlib import Path

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms import environments

from tests.cloud.server import Answer, refusal

_JOBS = "/v1b3/projects/[^/]+/locations/[^/]+/jobs"


@dataclass
class FakeJob:
    id: str
    request: dict
    state: str = "RUNNING"
    error: str = ""
    result: object = None  # Beam's

    @property
    def resource(self):
        own = {"id": self.id, "currentState": f"JOB_STATE_{self.state}"}
        return own | {name: self.request[name] for name in ("name", "clientRequestId")}


class FakeDataflow:
    def __init__(self, server, storage):
        self.storage, self.jobs = storage, []
        self.on_submit = self.run  # or None, to leave the job running until the test ends it
        self.before_stopping = lambda: None  # what workers still do after a cancellation
        server.route(f"POST {_JOBS}", self._create)
        server.route(f"GET {_JOBS}", lambda request: Answer({"jobs": [job.resource for job in self.jobs]}))
        server.route(rf"GET {_JOBS}/(\d+)", self._describe)
        server.route(rf"PUT {_JOBS}/(\d+)", self._cancel)
        server.route(rf"GET {_JOBS}/(\d+)/messages", self._messages)

    def staged(self, job):
        options = job.request["environment"]["sdkPipelineOptions"]["options"]
        return self.storage.contents(options["staging_location"])

    def run(self, job, environment=None, workers=1, replays=0):
        """By default in this process."""
        try:
            graph = beam_runner_api_pb2.Pipeline.FromString(self.staged(job)["pipeline.pb"])
            for known in graph.components.environments.values():
                chosen = environment or environments.EmbeddedPythonEnvironment.default()
                known.CopyFrom(chosen.to_runner_api(None))
            runner = FnApiRunner(bundle_repeat=replays)
            runner._num_workers = workers
            job.result = runner.run_via_runner_api(graph, PipelineOptions([]))
            job.state = "DONE"
        except Exception as error:
            job.error, job.state = str(error), "FAILED"

    def run_in_processes(self, job, folder, workers=4, replays=0):
        """Each worker has the staged wheel and what that declares, and nothing else of hetev or its dependencies."""
        (wheel,) = (content for name, content in self.staged(job).items() if name.endswith(".whl"))
        zipfile.ZipFile(io.BytesIO(wheel)).extractall(folder)
        worker = [sys.executable, "-I", str(Path(__file__).with_name("worker.py")), str(folder)]
        self.run(job, environments.SubprocessSDKEnvironment.from_command_string(shlex.join(worker)), workers, replays)

    def _create(self, request):
        asked = json.loads(request.body)
        job = next((job for job in self.jobs if job.request["name"] == asked["name"]), None)
        if not job:
            self.jobs.append(job := FakeJob(str(len(self.jobs)), asked))
            if self.on_submit:
                threading.Thread(target=self.on_submit, args=[job], daemon=True).start()
        return Answer(job.resource)

    def _describe(self, request, number):
        job = self.jobs[int(number)]
        answer = Answer(job.resource)
        if job.state == "CANCELLING":
            self.before_stopping()
            job.state = "CANCELLED"
        return answer

    def _cancel(self, request, number):
        job = self.jobs[int(number)]
        if job.state != "RUNNING":
            return refusal(400, "The job cannot be cancelled in its present state.")
        job.state = "CANCELLING"
        return Answer(job.resource)

    def _messages(self, request, number):
        return Answer({"jobMessages": [{"messageText": self.jobs[int(number)].error}]})
