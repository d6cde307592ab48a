"""Questions in words about real packages: how often is the right file among the first five?

    .venv/bin/python benchmarks/code_search.py PACKAGES

PACKAGES has a copy of each package that code_questions.jsonl names: rich and pytest (`_pytest`) from site-packages,
npm (its `lib`), go-http (Go's `net/http`), rubygems (Ruby's), java-concurrent (the JDK's `java/util/concurrent`).
The questions and answers are model-labelled.
"""

import json
import re
import sqlite3
import statistics
import sys
import tempfile
from contextlib import closing
from itertools import groupby
from pathlib import Path

from client import CTXMODE, Server

CHUNK_CHARS = 1024


def ctxmode(folder, queries):
    with tempfile.TemporaryDirectory() as home, Server(CTXMODE, folder, home) as server:
        server.call("ctx_index", path=".")
        replies = [server.call("ctx_search", queries=[query]) for query in queries]
    return [re.findall(r"^f\d+ (\S+?):\d", reply, re.M) for reply in replies], [len(r.encode()) for r in replies]


def plain_bm25(folder, queries):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE chunks USING fts5 (path UNINDEXED, body, tokenize='porter unicode61')")
        for file in filter(Path.is_file, folder.rglob("*")):
            text, path = file.read_text(errors="replace"), file.relative_to(folder).as_posix()
            rows = ((path, text[at : at + CHUNK_CHARS]) for at in range(0, len(text), CHUNK_CHARS))
            db.executemany("INSERT INTO chunks VALUES (?, ?)", rows)
        asked = (" OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) for query in queries)
        search = "SELECT path FROM chunks WHERE chunks MATCH ? ORDER BY rank LIMIT 5"
        return [[path for (path,) in db.execute(search, (words,))] for words in asked], [5 * CHUNK_CHARS]


def main(packages):
    cases = [json.loads(line) for line in Path(__file__).with_name("code_questions.jsonl").read_text().splitlines()]
    for tool in (plain_bm25, ctxmode):
        found, first, sizes = [], [], []
        for package, group in groupby(cases, key=lambda case: case["package"]):
            group = list(group)
            named, replied = tool(Path(packages, package).resolve(), [case["query"] for case in group])
            sizes += replied
            for case, paths in zip(group, named, strict=True):
                paths = list(dict.fromkeys(paths))[:5]
                found.append(bool(set(paths) & set(case["files"])))
                first.append(bool(set(paths[:1]) & set(case["files"])))
        means = map(statistics.mean, (found, first, sizes))
        print("{}: in the first five {:.2f}, first {:.2f}, mean {:,.0f} B".format(tool.__name__, *means))


if __name__ == "__main__":
    main(sys.argv[1])
