"""The CPU time of one hook call, for each of Claude Code's events, in a project with some history."""

import json
import os
import resource
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

PAYLOADS = Path(__file__).parent.parent / "tests/payloads/claude-code"
# One turn of a chat, in which tool calls outnumber the rest.
TURN = """SessionStart UserPromptSubmit PreToolUse.read PostToolUse.read PreToolUse.shell PostToolUse.shell
    PostToolUse.edit Stop"""
CHATS = 15


def cost(command, data, **options):
    """Wall and CPU seconds, or None if it failed, as the peer's hook does now and then."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, input=data, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return None if done.returncode else (wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(commands, project, homes, variables):
    """Each tool takes each call in turn, so that a change in the machine's speed falls on all. Medians by event."""
    costs = {name: defaultdict(list) for name in commands}
    for chat in range(CHATS):
        for case in TURN.split():
            payload = json.loads(
                (PAYLOADS / f"{case}.json")
                .read_text()
                .replace("/home/dev/project", str(project))
                .replace("a.txt", "a.py")
            )
            data = json.dumps(payload | {"session_id": f"chat-{chat}"}).encode()
            for name, command in commands.items():
                environment = os.environ | variables | {"HOME": str(homes[name]), "CLAUDE_PROJECT_DIR": str(project)}
                environment["CTXMODE_HOME"] = str(homes[name] / "ctxmode")
                costs[name][case].append(cost(command(case.partition(".")[0]), data, cwd=project, env=environment))
    return {
        name: {
            case: tuple(map(statistics.median, zip(*filter(None, times), strict=True)))
            for case, times in by_case.items()
        }
        for name, by_case in costs.items()
    }
