"""Wall time, memory and disk of the main jobs, through a real server: .venv/bin/python benchmarks/speed.py"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import inputs
from client import CTXMODE, Server

from ctxmode.digest.choose import digest
from ctxmode.digest.model import Request
from ctxmode.text.lines import passages

LOG_QUERIES = ["pool is closed", "slow query orders", "exception from GET /api/todos", "status 500", "user boris"]
CODE_QUERIES = ["parse a URL", "ThreadPoolExecutor", "read a zip file", "decimal rounding", "socket timeout"]


@contextmanager
def folders():
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        yield Path(project), Path(home)


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def row(work, result):
    print(f"| {work} | {result} |", flush=True)


def searches(server, queries):
    times = sorted(server.seconds("ctx_search", queries=[query]) * 1000 for query in queries * 4)
    return f"median {statistics.median(times):.0f} ms, p95 {times[len(times) * 95 // 100 - 1]:.0f} ms"


def start():
    ours, sdk = [], []
    for _ in range(7):
        with folders() as places:
            began = time.perf_counter()
            with Server(CTXMODE, *places) as server:
                ours.append(time.perf_counter() - began)
        code = "import os, mcp.server; os._exit(0)"
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        sdk.append(time.perf_counter() - began)
    row(
        "Start to `tools/list`",
        f"{statistics.median(ours):.2f} s; the SDK's import alone {statistics.median(sdk):.2f} s",
    )
    row("The tool list", f"{len(json.dumps(server.tools, separators=(',', ':'))):,} B")


def confinement():
    """Landlock is reached by hiding bwrap behind one that fails."""
    for profile, mechanism in [("off", ""), *itertools.product(("workspace", "strict"), ("bubblewrap", "Landlock"))]:
        with folders() as (project, home), tempfile.TemporaryDirectory() as programs:
            subprocess.run(["git", "init", "-q", project], check=True)
            if mechanism == "Landlock":
                Path(programs, "bwrap").symlink_to(shutil.which("false"))
            path = programs + os.pathsep + os.environ["PATH"]
            with Server(CTXMODE, project, home, CTXMODE_SANDBOX=profile, PATH=path) as server:
                times = [server.seconds("ctx_execute", language="shell", code="echo hi") for _ in range(100)]
        row(f"Warm `echo hi`, sandbox {profile} {mechanism}".rstrip(), f"{statistics.median(times) * 1000:.1f} ms")


def large_log():
    with folders() as (project, home):
        inputs.service_log(project / "app.log", 100)
        with (project / "app.log").open("rb") as log:
            began = time.perf_counter()
            digest(passages(iter(lambda: log.read(1 << 16), b"")), Request(4096))
        row("The digest alone, on a service log", f"{100 / (time.perf_counter() - began):.0f} MB/s")
        with Server(CTXMODE, project, home) as server:
            seconds = server.seconds("ctx_execute", language="shell", code="cat app.log")
            row("A run that prints 100 MB of log", f"{seconds:.1f} s, {server.peak_megabytes():.0f} MB of memory")
            row("A search at once after it", f"{server.seconds('ctx_search', queries=['pool']):.1f} s")
            row("Later searches of it", searches(server, LOG_QUERIES))
        row("That log on disk, searchable", f"{megabytes(home):.0f} MB")


def many_files():
    with folders() as (project, home):
        inputs.standard_library(project)
        what = f"{len(list(project.rglob('*.py'))):,} files, {megabytes(project):.1f} MB"
        with Server(CTXMODE, project, home) as server:
            row(f"Index Python's standard library ({what})", f"{server.seconds('ctx_index', path='.'):.1f} s")
            row("The same again, unchanged", f"{server.seconds('ctx_index', path='.'):.2f} s")
            row("Search it", searches(server, CODE_QUERIES))
        row("It on disk", f"{megabytes(home):.0f} MB")


if __name__ == "__main__":
    print("| Work | Result |\n|---|---|")
    start()
    confinement()
    large_log()
    many_files()
