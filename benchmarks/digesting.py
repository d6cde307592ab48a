"""The CPU that a run's reply takes, beside a plain loop over the same text: digesting.py LOG_FOLDER...

The folders hold real logs, which are joined into 30 MB. Each figure is the least of three, with a new server each time.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

import inputs
from client import CTXMODE, Server


def without_digits(path):
    with path.open(errors="replace") as file:
        for line in file:
            re.sub(r"\d+", "", line)


def parsed(path):
    json.loads(path.read_bytes())


def cpu_of(work, path):
    began = time.process_time()
    work(path)
    return time.process_time() - began


def cpu_of_reply(path):
    with (
        tempfile.TemporaryDirectory() as home,
        Server(CTXMODE, path.parent, Path(home), CTXMODE_SANDBOX="off") as server,
    ):
        server.call("ctx_execute", code="seq 5000")
        return server.cost("ctx_execute", code=f"cat {path.name}").cpu


def main(folders):
    kinds = {
        "Real CI logs": (lambda path: inputs.real_logs(path, folders, 30), without_digits),
        "A log of varied words": (lambda path: inputs.varied_words(path, 20), without_digits),
        "A generated service log": (lambda path: inputs.service_log(path, 30), without_digits),
        "JSON": (lambda path: inputs.records(path, 20), parsed),
    }
    print("| Input | MB/s | CPU, as times the plain loop's |\n|---|---|---|")
    for name, (make, loop) in kinds.items():
        with tempfile.TemporaryDirectory() as project:
            make(path := Path(project, "output"))
            ours, plain = map(min, zip(*((cpu_of_reply(path), cpu_of(loop, path)) for _ in range(3)), strict=True))
            print(f"| {name} | {path.stat().st_size / 1e6 / ours:.1f} | {ours / plain:.1f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
