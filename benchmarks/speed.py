"""ctxmode and context-mode in turn on the same inputs: .venv/bin/python benchmarks/speed.py --peer DIR --logs DIR

DIR is where `npm install node@24 context-mode@1.0.169` was run. Without it, only ctxmode is measured. Linux only.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import inputs
from client import CTXMODE, Cost, Server

import hooks

LOG_QUERIES = ["pool is closed", "slow query orders", "exception from GET /api/todos", "status 500", "user boris"]
CODE_QUERIES = ["parse a URL", "ThreadPoolExecutor", "read a zip file", "decimal rounding", "socket timeout"]
ECHO = {"language": "shell", "code": "echo hi"}
PATIENCE_S = 30
HOOKS = {
    "with nothing to record": ("PreTool", "PostToolUse.read"),
    "that records or recalls": ("PostToolUse.shell", "PostToolUse.edit", "Session", "UserPrompt", "Stop"),
    "mean of a turn's eight": "",
}
OURS, PEER = "ctxmode", "peer"


class Bench:
    def __init__(self, peer, scratch, logs):
        self.logs = logs
        self.commands, self.scratch = {OURS: CTXMODE}, scratch
        self.variables = {"CTXMODE_SANDBOX": "off"}
        if peer:
            programs = peer.resolve() / "node_modules/.bin"
            self.commands[PEER] = [str(programs / "context-mode")]
            (scratch / "npm").symlink_to(shutil.which("false"))  # Its hooks try an install on each call.
            self.variables["PATH"] = os.pathsep.join(map(str, (scratch, programs, os.environ["PATH"])))

    @contextmanager
    def folder(self):
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield Path(folder)

    def server(self, name, project, home, **variables):
        variables = self.variables | {"CONTEXT_MODE_PROJECT_DIR": project} | variables
        return Server(self.commands[name], project, home, **variables)


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def p95(costs):
    return Cost(*(sorted(column)[-(-len(column) * 95 // 100) - 1] for column in zip(*costs, strict=True)))


def row(work, costs, disk=None):
    """Each cell is ctxmode's figure, then the peer's and how many times ours that is."""

    def seconds(value):
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"

    def cell(values, write):
        if not values or not values[OURS]:
            return ""
        theirs = (
            f" / {write(values[PEER])}, **{float(f'{values[PEER] / values[OURS]:.2g}'):,g}×**"
            if values.get(PEER)
            else ""
        )
        return write(values[OURS]) + theirs

    wall, cpu, memory = ({name: cost[part] for name, cost in costs.items()} for part in range(3))
    cells = [cell(wall, seconds), cell(cpu, seconds), *(cell(part, "{:,.0f} MB".format) for part in (memory, disk))]
    print(f"| {work} | {' | '.join(cells)} |", flush=True)


def start(bench):
    costs = defaultdict(lambda: defaultdict(list))
    for _ in range(9):
        for name in bench.commands:
            with bench.folder() as project, bench.folder() as home, bench.server(name, project, home) as server:
                costs["Start to `tools/list`"][name].append(server.start)
                costs["The first call"][name].append(server.cost("ctx_execute", **ECHO))
        alone = hooks.cost([sys.executable, "-c", "import os, mcp.server; os._exit(0)"], b"")
        costs["Importing the MCP SDK alone"][OURS].append(Cost(*alone, 0))
    for work, by_name in costs.items():
        row(work, {name: median(some) for name, some in by_name.items()})


def warm(bench):
    """Landlock is reached by hiding bwrap behind one that fails."""
    with bench.folder() as project, bench.folder() as broken:
        subprocess.run(["git", "init", "-q", project], check=True)
        (broken / "bwrap").symlink_to(shutil.which("false"))
        confined = {"CTXMODE_SANDBOX": "workspace"}
        hidden = confined | {"PATH": f"{broken}{os.pathsep}{os.environ['PATH']}"}
        for work, variables in {"unconfined": {}, "in bubblewrap": confined, "in Landlock": hidden}.items():
            costs = defaultdict(list)
            for name in [OURS] if variables else [*bench.commands] * 3:
                with bench.folder() as home, bench.server(name, project, home, **variables) as server:
                    server.call("ctx_execute", **ECHO)
                    times = [server.seconds("ctx_execute", **ECHO) for _ in range(50)]
                    each = server.cost("ctx_execute", repeats=50, **ECHO)
                    costs[name].append(each._replace(wall=statistics.median(times)))
            row(f"Warm `echo hi`, {work}", {name: median(some) for name, some in costs.items()})


def hook(bench):
    commands = {OURS: lambda event: [Path(sys.executable).with_name("ctx"), "hook", "claude-code", event]}
    if PEER in bench.commands:
        commands[PEER] = lambda event: [*bench.commands[PEER], "hook", "claude-code", event.lower()]
    with bench.folder() as project, bench.folder() as homes:
        for name in commands:
            (homes / name).mkdir()
        costs = hooks.measure(commands, project, {name: homes / name for name in commands}, bench.variables)
    for work, prefix in HOOKS.items():
        chosen = {name: [cost for case, cost in by.items() if case.startswith(prefix)] for name, by in costs.items()}
        row(
            f"One hook call, {work}",
            {n: Cost(*map(statistics.mean, zip(*c, strict=True)), 0) for n, c in chosen.items()},
        )


def searches(server, name, queries):
    """The peer refuses after a few searches in a row, so it is asked each only once."""
    costs = []
    for query in queries * (8 if name == OURS else 1):
        if not (cost := server.cost_within(PATIENCE_S, "ctx_search", queries=[query])):
            print(f'| {name} did not answer "{query}" in {PATIENCE_S} s | | | | |')
            break
        costs.append(cost)
    return costs


def real_logs(bench):
    if not bench.logs:
        return
    costs = {}
    with bench.folder() as project:
        inputs.real_logs(project / "ci.log", bench.logs, 30)
        for name in bench.commands:
            with bench.folder() as home, bench.server(name, project, home) as server:
                costs[name] = server.cost("ctx_execute", language="shell", code="cat ci.log", timeout=900_000)
    row("A run that prints 30 MB of real CI logs", costs)


def large_log(bench, size=100, names=None):
    costs, disk = defaultdict(dict), {}
    with bench.folder() as project:
        inputs.service_log(project / "app.log", size)
        for name in names or bench.commands:
            with bench.folder() as home, bench.server(name, project, home) as server:
                run = {"language": "shell", "code": "cat app.log", "timeout": 900_000}
                costs[f"A run that prints {size:,} MB of generated log"][name] = server.cost("ctx_execute", **run)
                if name == OURS:  # The peer has indexed it by the time it replies.
                    costs["A search at once after it"][name] = server.cost("ctx_search", queries=["pool"])
                if later := searches(server, name, LOG_QUERIES):
                    costs["Later searches of it, p95"][name] = p95(later)
                disk[name] = megabytes(home)
    for work, by_name in costs.items():
        row(work, by_name, disk if work.startswith("Later") else None)


def many_files(bench, what="Python's standard library", fill=inputs.standard_library, names=None):
    costs, disk = defaultdict(dict), {}
    with bench.folder() as project:
        fill(project)
        first = f"Index {what} ({len(list(project.rglob('*.py'))):,} files, {megabytes(project):.1f} MB)"
        arguments = {"path": str(project), "maxFiles": 100_000, "maxDepth": 30}
        for name in names or bench.commands:
            with bench.folder() as home, bench.server(name, project, home) as server:
                costs[first][name] = server.cost("ctx_index", is_pinged=True, **arguments)
                costs["The slowest `ping` meanwhile"][name] = Cost(server.slowest_ping, 0, 0)
                disk[name] = megabytes(home)
                costs["The same again, unchanged"][name] = server.cost("ctx_index", **arguments)
                found = searches(server, name, CODE_QUERIES)
                costs["Search it, mean"][name] = Cost(*map(statistics.mean, zip(*found, strict=True)))
                costs["Search it, median"][name] = median(found)
    for work, by_name in costs.items():
        row(work, by_name, disk if work == first else None)


def growth(bench):
    for size in (10, 1000):
        large_log(bench, size, [OURS])
    for number in (2000, 20_000):
        many_files(bench, "generated code", lambda folder, number=number: inputs.modules(folder, number), [OURS])


PARTS = {part.__name__: part for part in (real_logs, start, warm, hook, large_log, many_files, growth)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--logs", type=Path, action="append", help="A folder of real logs. It can be repeated.")
    parser.add_argument("parts", nargs="*", help=f"Default: {' '.join(PARTS)}")
    options = parser.parse_args()
    print("| Work | Wall time | CPU | Peak memory | Disk |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.peer, Path(scratch), options.logs)
        began = time.monotonic()
        for name in options.parts or PARTS:
            PARTS[name](bench)
        print(f"\nIn {time.monotonic() - began:.0f} s.")
