"""Time a group-by over 100 MB of JSON Lines: through the server, in DuckDB alone, and with jq.

Usage: sql.py FILE FIELD
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from client import CTXMODE, Server

RUNS = 3


def timed(command):
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def through_the_server(file, field):
    """Return the seconds for a query by path, for one by handle in a new server, and for a second one."""
    first, second = (f"select {field}, {what} from t group by 1" for what in ("count(*)", "count(*), min(line)"))
    with tempfile.TemporaryDirectory() as data:
        with Server(CTXMODE, file.parent, data) as server:
            by_path = server.cost("ctx_get", path=file.name, sql=first).wall
        with Server(CTXMODE, file.parent, data) as server:
            by_handle = server.cost("ctx_get", handle="f1", sql=first).wall
            return by_path, by_handle, server.cost("ctx_get", handle="f1", sql=second).wall


def main(file, field):
    alone = f"import duckdb; duckdb.sql(\"select {field}, count(*) from read_json('{file}') group by 1\").fetchall()"
    rivals = {
        "DuckDB alone, with its start": [sys.executable, "-c", alone],
        "jq | sort | uniq -c": ["sh", "-c", f'jq -r .{field} "$0" | sort | uniq -c', str(file)],
    }
    for name, command in rivals.items():
        runs = [timed(command) for _ in range(RUNS)]
        print(f"{name}: {statistics.median(runs):.2f} s")
    ours = zip(*(through_the_server(file, field) for _ in range(RUNS)), strict=True)
    for name, runs in zip(("by path, which stores it too", "by handle", "a second query"), ours, strict=True):
        print(f"ctxmode, {name}: {statistics.median(runs):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
