"""Answers kept by search_conversations on `recall-beam`: .venv/bin/python benchmarks/recall.py DIR/recall-beam

Each conversation is saved through a real server, turn by turn. With the semantic extra installed, meaning counts too.
"""

import json
import os
import re
import statistics
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path

from client import CTXMODE, Server


def turns(corpus):
    with tarfile.open(corpus) as archive:
        for member in sorted((member for member in archive if member.isfile()), key=lambda member: member.name):
            found = re.findall(r"^(user|assistant): (.+)", archive.extractfile(member).read().decode(), re.M)
            yield [{"role": role, "content": content} for role, content in found]


def kept(case, reply):
    answers = {" ".join(answer.split())[:120] for answer in case["answers"]}
    return sum(answer in " ".join(reply.split()) for answer in answers) / len(answers)


def main(folder, every=1):
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    scores, sizes, times = defaultdict(list), [], []
    cache = os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")
    for place, corpus in list(enumerate(dict.fromkeys(case["corpus"] for case in cases)))[::every]:
        with (
            tempfile.TemporaryDirectory() as project,
            tempfile.TemporaryDirectory() as home,
            Server([*CTXMODE, "--toolsets", "conversations"], project, home, HF_HOME=cache) as server,
        ):
            for messages in turns(folder / corpus):
                server.call("save_conversation", messages=messages)
            for case in (case for case in cases if case["corpus"] == corpus):
                reply = server.call("search_conversations", query=case["query"])
                for group in ("all", case["kind"], f"{('even', 'odd')[place % 2]} conversations"):
                    scores[group].append(kept(case, reply))
                sizes.append(len(reply.encode()))
                times.append(server.seconds("search_conversations", query=case["query"]))
    for group, some in sorted(scores.items()):
        print(f"{group}: {statistics.mean(some):.3f} ({len(some)} questions)")
    print(f"mean {statistics.mean(sizes):,.0f} B, most {max(sizes):,} B, {statistics.median(times) * 1000:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
