"""Answers kept against bytes returned, for ctxmode, tail, grep and the peers, on labelled logs.

    .venv/bin/python benchmarks/answers.py --data DIR [--peers PEERS] > answers.json

DIR has a folder for each set, with a cases.jsonl: {"file": gzipped log, "exit", "command", "question", "answers": []}.
PEERS is a folder prepared with Node 24 on the PATH:

    npm install context-mode tokenjuice && python3 -m venv venv && venv/bin/pip install headroom-ai
"""

import argparse
import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from client import CTXMODE, Server

SETS = ("logchunks", "logdx", "tools")
BUDGETS = (512, 1024, 2048, 4096, 8192)
COMPARED_CHARS = 120
ESCAPE = re.compile(r"(\x1b|\^\[)\[[\d;?]*[a-zA-Z]")
# No peer may phone home or download a model in the middle of a measurement.
OFFLINE = {"npm_config_offline": "true", "HF_HUB_OFFLINE": "1", "HEADROOM_TELEMETRY": "off", "DO_NOT_TRACK": "1"}
HEADROOM = """
import json, sys
from headroom import compress
out, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    question, log = json.loads(line)
    call = {"id": "1", "type": "function", "function": {"name": "run_command", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": question},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": log},
    ]
    print(json.dumps(compress(messages, model="claude-sonnet-4-5-20250929").messages[-1]["content"]), file=out)
"""


def squeezed(text):
    return " ".join(ESCAPE.sub("", text).split())


def kept(case, reply):
    """The share of the case's answers in the reply. Answers with hardly a letter count only if all are such."""
    answers = {squeezed(answer)[:COMPARED_CHARS] for answer in case["answers"]}
    answers = {answer for answer in answers if sum(map(str.isalnum, answer)) >= 4} or answers
    reply = squeezed(reply)
    return sum(answer in reply for answer in answers) / len(answers)


def text_of(case):
    return case["log"].decode(errors="replace")


def tail(cases, budget):
    return [ESCAPE.sub("", text_of(case)).encode()[-budget:].decode(errors="ignore") for case in cases]


def grep(cases, budget):
    """As `grep -i -B1 -A3 ... | tail -c`."""
    command = ["grep", "-aiE", "-B1", "-A3", "--no-group-separator", "error|fail|fatal|exception|panic|traceback"]
    logs = ("\n".join(ESCAPE.sub("", text_of(case)).splitlines()).encode() for case in cases)
    found = (subprocess.run(command, input=log, capture_output=True, check=False).stdout for log in logs)
    return [lines[-budget:].decode(errors="ignore") for lines in found]


def served(command, cases, **arguments):
    replies = []
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        with Server(command, project, home, CONTEXT_MODE_PROJECT_DIR=project, **OFFLINE) as server:
            for number, case in enumerate(cases):
                Path(project, f"log{number}").write_bytes(case["log"])
                intent = {"intent": case["question"]} if case.get("question") else {}
                code = f"cat log{number}; exit {case['exit']}"
                replies.append(server.call("ctx_execute", language="shell", code=code, **intent, **arguments))
        return replies


def tokenjuice(peers, cases):
    replies = []
    for case in cases:
        # It passes the output of cat through whole, so a log whose command is unknown is said to be a script's.
        given = {"toolName": "exec", "command": case.get("command") or "./ci.sh", "exitCode": case["exit"]}
        payload = json.dumps({**given, "combinedText": text_of(case)}).encode()
        output = subprocess.check_output([peers / "node_modules/.bin/tokenjuice", "reduce-json"], input=payload)
        replies.append(json.loads(output)["inlineText"])
    return replies


def headroom(peers, cases):
    asked = "\n".join(json.dumps([case.get("question") or "What went wrong?", text_of(case)]) for case in cases)
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | OFFLINE | {"HOME": home}
        output = subprocess.check_output(
            [peers / "venv/bin/python", "-c", HEADROOM], input=asked.encode(), env=environment
        )
    return [json.loads(line) for line in output.splitlines()]


def contenders(peers):
    """Name, budget and function. The peers take no budget, so each is one point."""
    for budget in BUDGETS:
        yield "ctxmode", budget, partial(served, CTXMODE, budget=budget)
        yield "tail", budget, partial(tail, budget=budget)
        yield "grep", budget, partial(grep, budget=budget)
    if peers:
        yield "context-mode", None, partial(served, [peers / "node_modules/.bin/context-mode"])
        yield "tokenjuice", None, partial(tokenjuice, peers)
        yield "headroom-ai", None, partial(headroom, peers)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute())
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--only", nargs="+", help="names of the tools to score")
    options = parser.parse_args()
    for name in options.sets:
        cases = [json.loads(line) for line in (options.data / name / "cases.jsonl").read_bytes().splitlines()]
        for case in cases:
            case["log"] = gzip.decompress((options.data / name / case["file"]).read_bytes())
        for tool, budget, reduce in contenders(options.peers):
            if options.only and tool not in options.only:
                continue
            replies = reduce(cases)
            share = statistics.mean(kept(case, reply) for case, reply in zip(cases, replies, strict=True))
            size = statistics.mean(len(reply.encode(errors="replace")) for reply in replies)
            print(
                json.dumps({"set": name, "tool": tool, "budget": budget, "kept": round(share, 3), "bytes": round(size)})
            )
            sys.stdout.flush()


if __name__ == "__main__":
    main()
