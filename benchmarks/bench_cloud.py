"""What a lake on gs:// costs in bytes, requests and CPU, with Google's clients against stand-ins on loopback.

The source is the MIMIC-IV demo repeated under new ids, 4 and 40 times. Other counts may be given as arguments.
Dataflow's graph runs in this process, on Beam's local engine.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb

from benchmarks.bench_preprocess import FOLDER, scaled
from benchmarks.harness import print_table
from tests.cloud.isolation import is_isolated, isolated

SOURCE, LAKE = "gs://records/source", "gs://lakes/lake"


def as_parquet(source: Path) -> Path:
    target = source.with_name(source.name.replace(".csv.gz", ".parquet"))
    for path in source.rglob("*.csv.gz"):
        out = target / path.relative_to(source).with_name(path.name.replace(".csv.gz", ".parquet"))
        out.parent.mkdir(parents=True, exist_ok=True)
        if not out.exists():
            duckdb.sql(f"copy (from read_csv('{path}', sample_size = -1, quote = '\"')) to '{out}'")
    return target


@contextmanager
def watched_stages() -> Iterator[tuple[dict[str, float], Counter[str]]]:
    """The CPU time at which each stage of Dataflow's graph began, and the bytes that each sent to the shuffle."""
    from beam_jobs import pipeline
    from beam_jobs.engine import grouping, shuffle

    began: dict[str, float] = {}
    shuffled, pack = Counter[str](), shuffle.PackedRows.of

    def marking(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def marked(*arguments: Any) -> Any:
            began.setdefault(stage, time.process_time())
            return function(*arguments)

        return marked

    def weighed(rows: Any) -> Any:
        packed = pack(rows)
        shuffled[list(began)[-1]] += len(packed.content)
        return packed

    with (
        mock.patch.object(grouping, "part_rows", marking("read", grouping.part_rows)),
        mock.patch.object(shuffle, "spill_rows", marking("divide", shuffle.spill_rows)),
        mock.patch.object(pipeline, "write_shard", marking("write", pipeline.write_shard)),
        mock.patch.object(pipeline, "summarise", marking("end", pipeline.summarise)),
        mock.patch.object(shuffle.PackedRows, "of", weighed),
        mock.patch("beam_jobs.engine.steps.set_access"),  # The job shares this process with its command.
        mock.patch("beam_jobs.engine.dataflow.POLL_SECONDS", 1),
    ):
        yield began, shuffled


def measure(cloud: Any, source: Path, runner: str, traffic: list[list[object]], stages: list[list[object]]) -> str:
    """Adds a row to each table, and returns the lake's fingerprint."""
    import hetev

    for objects in (*cloud.storage.objects.values(), cloud.server.requests):
        objects.clear()
    cloud.storage.put_folder(SOURCE, source)
    with watched_stages() as (began, shuffled):
        lake = hetev.preprocess(SOURCE, lake=LAKE, runner=runner, beam_options=cloud.options, say=lambda _: None)
    assert lake

    requests = [request for request in cloud.server.requests if not request.path.startswith(("/v1b3", "/token"))]
    sizes = {name: len(content) for name, content in cloud.storage.contents(SOURCE).items()}
    opened = {request.path.partition("/source/")[2] for request in requests if request.sent}
    size, opened_size = sum(sizes.values()), sum(sizes.get(name, 0) for name in opened)
    downloaded = sum(request.sent for request in requests)
    stored = sum(map(len, cloud.storage.contents(LAKE).values()))
    megabytes = [f"{count / 1e6:,.0f}" for count in (size, opened_size, downloaded, stored)]
    traffic.append([source.name, runner, *megabytes, f"{downloaded / opened_size:.2f}", len(requests)])
    if runner == "dataflow":
        rows, times = sum(lake.events.rows_read.values()), list(began.values())
        seconds = [f"{end - start:.1f}" for start, end in pairwise(times)]
        sent = [f"{shuffled[stage] / 1e6:,.0f}" for stage in ("read", "divide")]
        stages.append([source.name, f"{rows / 1e6:.1f}", len(lake.events.shards), *seconds, *sent])
    return lake.events.fingerprint


def main() -> None:
    if not is_isolated():
        command = isolated([sys.executable, "-m", "benchmarks.bench_cloud", *sys.argv[1:]])
        sys.exit(subprocess.run(command, check=False).returncode if command else "This needs a network namespace.")
    from tests.cloud.stand_ins import stand_ins

    FOLDER.mkdir(parents=True, exist_ok=True)
    sources = [scaled("mimic-iv-demo", int(copies), ".csv.gz") for copies in sys.argv[1:] or (4, 40)]
    traffic: list[list[object]] = []
    stages: list[list[object]] = []
    with tempfile.TemporaryDirectory() as folder, stand_ins(Path(folder)) as cloud:
        for source in sources:
            fingerprints = {measure(cloud, source, runner, traffic, stages) for runner in ("local", "dataflow")}
            assert len(fingerprints) == 1
        measure(cloud, as_parquet(sources[0]), "local", traffic, stages)
    sizes = ["Source MB", "Tables read MB", "Downloaded MB", "Lake MB"]
    print_table("Traffic with Cloud Storage", ["Source", "Runner", *sizes, "Downloaded / read", "Requests"], traffic)
    work = ["Read CPU s", "Divide CPU s", "Write CPU s", "First shuffle MB", "Second shuffle MB"]
    print_table("The stages of Dataflow's graph", ["Source", "M rows", "Shards", *work], stages)


if __name__ == "__main__":
    main()
