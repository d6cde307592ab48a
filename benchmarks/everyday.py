"""The share of first replies to everyday commands that need no second call and state nothing false.

    .venv/bin/python benchmarks/everyday.py DIR [--show]

The first use clones the projects of everyday.toml into DIR, unless they are there, and records each case's output and
labels. It needs git, npm, jq, gcc, g++, cmake and cargo. Each command is then run again through a real server, in its
project, with default arguments. A reply needs no second call if it holds every labelled fact. It states something
false if a numbered line is not that line of the output, or if a count is more than the lines like it.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path

from client import CTXMODE, Server

SET = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
COMPARED_CHARS = 120
QUOTE = re.compile(r"(\d+)(?:@\d+)? (?:(~?)×(\d+) )?(.*)")
ESCAPE = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")


def sh(code, folder, given=b""):
    variables = os.environ | {"PATH": f"{folder / '.venv/bin'}:{os.environ['PATH']}", "GIT_PAGER": "cat"}
    done = subprocess.run(
        ["bash", "-c", code], cwd=folder, env=variables, input=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return done.stdout


def prepare(folder, project):
    """Clone and set up a project, and commit the result, so that each case can return to it."""
    if not folder.exists():
        subprocess.run(["git", "clone", "-q", project["url"], folder], check=True)
    if not (folder / ".git/prepared").exists():
        commit = "git -c user.name=bench -c user.email=bench@example.com commit -qam 'Set up'"
        sh(f"git checkout -q {project['commit']} && {project['setup']}; {commit}; touch .git/prepared", folder)


@contextmanager
def planted(case, folder):
    sh(case.get("before", "true"), folder)
    yield
    sh("git checkout -q . && git clean -qfdx -e .venv -e node_modules -e target", folder)


def labels_of(case, folder):
    """The case's facts, from its raw output. They are recorded once, before any reply is made."""
    file = folder / ".git/labels.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    key = json.dumps(case, sort_keys=True)
    if key not in known:
        with planted(case, folder):
            output = sh(case["command"], folder)
            facts = sh(case["label"], folder, output).decode().splitlines()
        known[key] = {"bytes": len(output), "facts": [fact for fact in facts if fact.strip()]}
        file.write_text(json.dumps(known))
    return known[key]


def squeezed(text):
    """Without colour, spacing, backticks and the commas in numbers."""
    return " ".join(re.sub(r"(?<=\d),(?=\d{3})|`", "", ESCAPE.sub("", text)).split())


def missing(facts, reply):
    lines = [squeezed(line) for line in reply.split("\n")]
    wanted = ([squeezed(part)[:COMPARED_CHARS] for part in fact.split("\t")] for fact in facts)
    return [parts for parts in wanted if not any(all(part in line for part in parts) for line in lines)]


def false_lines(reply, output):
    """The reply's numbered lines that the stored output does not bear out. A whole output has no numbers."""
    lines = ESCAPE.sub("", output).split("\n")
    if squeezed(reply).endswith(squeezed(output)):
        return []
    shifted = re.search(r"lines? (\d+)\S* of the file", reply.partition("\n")[0])
    shift = int(shifted[1]) - 1 if shifted else 0
    wrong = []
    for quote in filter(None, map(QUOTE.fullmatch, reply.split("\n")[1:-1])):
        number, is_rough, copies, text = int(quote[1]) - shift, quote[2], int(quote[3] or 1), quote[4]
        words = set(re.findall(r"[a-zA-Z]{4,}", text))
        is_quoted = 0 < number <= len(lines) and all(part.strip() in lines[number - 1] for part in text.split("…"))
        alike = sum(len(words & set(re.findall(r"[a-zA-Z]{4,}", line))) * 2 >= len(words) for line in lines)
        if not is_quoted or (not is_rough and copies > alike):
            wrong.append(quote[0])
    return wrong


def ask(case, folder):
    """The first reply, and the output that it was made from."""
    intent = {"intent": case["intent"]} if "intent" in case else {}
    rust = {name: os.environ.get(name, Path.home() / default) for name, default in [("RUSTUP_HOME", ".rustup")]}
    with tempfile.TemporaryDirectory() as home, planted(case, folder):
        with Server(CTXMODE, folder, home, CTXMODE_SANDBOX="off", **rust) as server:
            reply = server.call("ctx_execute", language="shell", code=case["command"], **intent)
        variables = os.environ | {"CTXMODE_HOME": f"{home}/ctxmode", "CTXMODE_PROJECT": str(folder)}
        output = subprocess.check_output([*CTXMODE[:-1], "get", "r1", "--raw"], env=variables)
    return reply, output.decode(errors="replace")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).absolute())
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the cases to run")
    parser.add_argument("--labels", action="store_true", help="record and print the labels, and make no reply")
    parser.add_argument("--show", action="store_true", help="print each reply")
    options = parser.parse_args()
    for name, project in SET["projects"].items():
        prepare(options.folder / name, project)
    results = []
    for number, case in enumerate(SET["cases"], 1):
        if options.only and number not in options.only:
            continue
        labels = labels_of(case, options.folder / case["project"])
        if options.labels:
            print(number, case["command"], labels["bytes"], len(labels["facts"]), labels["facts"][:3])
            continue
        reply, output = ask(case, options.folder / case["project"])
        lacks, wrong = missing(labels["facts"], reply), false_lines(reply, output)
        results.append((not lacks, not wrong, len(reply.encode()), labels["bytes"]))
        if lacks or wrong or options.show:
            print(f"## {number} {case['command']}: lacks {len(lacks)} {lacks[:3]}, false {wrong[:3]}")
        if options.show:
            print(reply)
        sys.stdout.flush()
    if results:
        complete, true, sent, printed = zip(*results, strict=True)
        print(
            f"{len(results)} cases: {sum(complete)} need no second call, {len(true) - sum(true)} state something false,"
            f" mean reply {statistics.mean(sent):,.0f} B, median output {statistics.median(printed):,.0f} B"
        )


if __name__ == "__main__":
    main()
