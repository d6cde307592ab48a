"""Definitions and callers, against each language's own parser: .venv/bin/python benchmarks/symbols.py DIR

DIR has clones of pallets/flask, gin-gonic/gin, honojs/hono, BurntSushi/ripgrep and google/gson. It needs go, java,
cargo, and node with `typescript` in NODE_PATH. The programs in parsers/ print a line for each definition of a function
and each call: `def` or `call`, the name, the file and the line.
"""

import ast
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from client import CTXMODE, Server

PARSERS = Path(__file__).resolve().with_name("parsers")
REPOSITORIES = {
    "flask": ("*.py", None),
    "gin": ("*.go", ["go", "run", PARSERS / "calls.go"]),
    "hono": ("*.ts *.tsx", ["node", PARSERS / "calls.cjs"]),
    "ripgrep": ("*.rs", ["cargo", "run", "-q", "--manifest-path", PARSERS / "rust/Cargo.toml"]),
    "gson": ("*.java", ["java", PARSERS / "Calls.java"]),
}
SYMBOLS, LINES_READ = 100, 60


def git(folder, *words):
    return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, errors="replace").stdout


def in_python(folder, files):
    for file in files:
        for node in ast.walk(ast.parse((folder / file).read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield "def", node.name, file, node.lineno
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
                yield "call", getattr(node.func, "id", None) or node.func.attr, file, node.func.end_lineno


def truth(folder, patterns, command):
    """The places of each name's definitions, and of its calls."""
    files = git(folder, "ls-files", *patterns.split()).splitlines()
    if command:
        printed = subprocess.run(
            command, cwd=folder, input="\n".join(files), stdout=subprocess.PIPE, text=True, check=True
        )
    places = {"def": defaultdict(set), "call": defaultdict(set)}
    for kind, name, file, line in map(str.split, printed.stdout.splitlines()) if command else in_python(folder, files):
        places[kind][name].add((file, int(line)))
    return places["def"], places["call"]


def places_in(reply):
    """The lines that a reply quotes or lists, and those of the definitions that it names."""
    listed, defined, file = set(), set(), ""
    for line in reply.splitlines()[1:]:
        if found := re.match(r"(\d+)(?: |$)", line):
            listed.add((file, int(found[1])))
        elif found := re.match(r"(\S+):(\d+)(?:-(\d+))?(?: ›|$)", line):
            file = found[1]
            defined |= {(file, number) for number in range(int(found[2]), int(found[3] or found[2]) + 1)}
        elif found := re.match(r"(\S+\.\w+)(?:: (.*))?$", line):
            file = found[1]
            numbers = re.findall(r"(?:^|; )([\d,]+)", found[2] or "")
            listed |= {(file, int(number)) for group in numbers for number in group.split(",")}
    return listed, defined


def by_hand(folder, name, place):
    """The bytes of a grep, and of a numbered read at the definition."""
    file, line = place
    read = (folder / file).read_text(errors="replace").splitlines()[line - 1 : line - 1 + LINES_READ]
    return len(git(folder, "grep", "-nw", name).encode()) + sum(len(f"{line} {text}\n".encode()) for text in read)


def main():
    for repository, (patterns, command) in REPOSITORIES.items():
        folder = Path(sys.argv[1], repository).resolve()
        definitions, calls = truth(folder, patterns, command)
        names = random.Random(1).sample(sorted(definitions.keys() & calls.keys()), SYMBOLS)
        complete, ours, theirs = [], [], []
        with tempfile.TemporaryDirectory() as home, Server(CTXMODE, folder, home) as server:
            for name in names:
                reply = server.call("ctx_get", symbol=name)
                listed, defined = places_in(reply)
                missed = (calls[name] - listed) | (definitions[name] - defined)
                complete.append(not missed and bool(definitions[name] & listed))
                ours.append(len(reply.encode()))
                theirs.append(by_hand(folder, name, min(definitions[name])))
                if not complete[-1]:
                    print(f"  {name}: missed {len(missed)} of {len(calls[name] | definitions[name])}")
        means = " against ".join(f"{statistics.mean(sizes):,.0f} B" for sizes in (ours, theirs))
        print(f"{repository}: {sum(complete)}/{SYMBOLS} complete, in {means}")


if __name__ == "__main__":
    main()
