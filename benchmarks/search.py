"""Search, beside plain BM25: .venv/bin/python benchmarks/search.py [--data DIR] [--packages PACKAGES]

DIR has a folder for each set, with a cases.jsonl: {"corpus": a .tar.gz, "query", "answers": [], "files": []}. A case
scores the share of its answers in the reply, or if it has none, whether one of its files is among the first five named.

PACKAGES has a copy of each package that code_questions.jsonl names: rich and pytest (`_pytest`) from site-packages,
npm (its `lib`), go-http (Go's `net/http`), rubygems (Ruby's), java-concurrent (the JDK's `java/util/concurrent`).
Those questions and their answers are model-labelled.
"""

import argparse
import json
import re
import sqlite3
import statistics
import tarfile
import tempfile
import textwrap
from contextlib import closing
from pathlib import Path

from answers import kept
from client import CTXMODE, Server

SETS = ("docs-aws", "docs-chroma", "recall-beam")
CHUNK_CHARS, CHUNKS_SHOWN = 1024, 4


def ctxmode(folder, queries):
    """For each query, the reply and the files that it names."""
    with tempfile.TemporaryDirectory() as home, Server(CTXMODE, folder, home) as server:
        server.call("ctx_index", path=".")
        replies = [server.call("ctx_search", queries=[query]) for query in queries]
    return [(reply, files_named(reply)) for reply in replies]


def files_named(reply):
    tops = re.findall(r"^(?:f\d+ \S+|Also: .*)", reply, re.M)
    return re.findall(r"(\S+?):\d", " ".join(tops))


def plain_bm25(folder, queries):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE chunks USING fts5 (path UNINDEXED, body, tokenize='porter unicode61')")
        for file in filter(Path.is_file, sorted(folder.rglob("*"))):
            parts = textwrap.wrap(
                " ".join(file.read_text(errors="replace").split()), CHUNK_CHARS, break_on_hyphens=False
            )
            db.executemany(
                "INSERT INTO chunks VALUES (?, ?)", ((file.relative_to(folder).as_posix(), p) for p in parts)
            )
        asked = (" OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) for query in queries)
        search = "SELECT path, body FROM chunks WHERE chunks MATCH ? ORDER BY rank LIMIT ?"
        found = [db.execute(search, (words, CHUNKS_SHOWN)).fetchall() for words in asked]
    return [("\n".join(map("\n".join, rows)), [path for path, _ in rows]) for rows in found]


def report(name, cases):
    for tool in (plain_bm25, ctxmode):
        scores, sizes = [], []
        for folder in dict.fromkeys(case["folder"] for case in cases):
            group = [case for case in cases if case["folder"] == folder]
            for case, (reply, paths) in zip(group, tool(folder, [case["query"] for case in group]), strict=True):
                is_named = bool(set(list(dict.fromkeys(paths))[:5]) & set(case["files"]))
                scores.append(kept(case, reply) if case.get("answers") else is_named)
                sizes.append(len(reply.encode()))
        print(f"{name}, {tool.__name__}: {statistics.mean(scores):.3f} in {statistics.mean(sizes):,.0f} B", flush=True)


def load(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--packages", type=Path)
    options = parser.parse_args()
    for name in SETS if options.data else ():
        cases = load(options.data / name / "cases.jsonl")
        with tempfile.TemporaryDirectory() as scratch:
            for corpus in {case["corpus"] for case in cases}:
                with tarfile.open(options.data / name / corpus) as archive:
                    archive.extractall(Path(scratch, corpus), filter="data")
            report(name, [{**case, "folder": Path(scratch, case["corpus"])} for case in cases])
    if options.packages:
        cases = load(Path(__file__).with_name("code_questions.jsonl"))
        report("code", [{**case, "folder": (options.packages / case["package"]).resolve()} for case in cases])


if __name__ == "__main__":
    main()
