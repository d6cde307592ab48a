import json
import re
from pathlib import Path

import pytest

from ctxmode.base.project import home
from ctxmode.tools.catalog import TOOLSETS, instructions_for, listing_of
from support import cli, service_log

TEXT = "\n".join(f"setting_{n} = load('a value that is long enough to count', {n})" for n in range(300))
USAGE = {"input_tokens": 10, "cache_creation_input_tokens": 800, "cache_read_input_tokens": 50_000, "output_tokens": 40}
READ = "Read", {"file_path": "app.py"}, TEXT, {"type": "text", "file": {"content": TEXT, "startLine": 1}}
LOOK = "Bash", {"command": "pwd"}, "/", {"stdout": "/"}


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def claude_chat(*calls, name="chat"):
    records = [{"type": "user", "cwd": str(Path.cwd()), "message": {"content": "Fix it"}}]
    for n, (tool, arguments, text, response) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": text}
        records.append({"type": "assistant", "message": {"id": f"m{n}", "usage": USAGE, "content": [use]}})
        records.append({"type": "user", "message": {"content": [result]}, "toolUseResult": response})
    return save(Path.home() / ".claude/projects" / re.sub(r"\W|_", "-", str(Path.cwd())) / f"{name}.jsonl", records)


def replayed(*paths):
    done = cli("replay", "--json", *paths)
    assert done.returncode == 0, done
    return json.loads(done.stdout)


def test_it_finds_the_projects_chat_prices_each_value_of_reads_and_changes_nothing(project):
    claude_chat(READ, READ, *[LOOK] * 5)
    found = replayed()
    assert (found["chats"], found["turns"], found["bill"]) == (1, 7, 7 * (10 + 1000 + 5000 + 200))
    assert found["by_tool"]["Read"]["chars"] == 2 * len(TEXT) and found["largest"][0]["subject"] == "app.py"
    assert found["reads"]["whole"]["net_percent"] < 0 < found["reads"]["unseen"]["net_percent"]
    assert not home().exists() and not list(project.iterdir())


def test_using_a_name_that_a_digest_left_out_costs_a_turn():
    log = service_log()
    passing = "".join(f"tests/test_shop.py::test_case_{n} PASSED\n" for n in range(90)) + "== 90 passed in 1s =="
    runs = [
        ("Bash", {"command": command}, text, {"stdout": text}) for command, text in (("./a", log), ("pytest", passing))
    ]
    claude_chat(*runs, ("Bash", {"command": "grep test_case_41 -r ."}, "", {"stdout": ""}), LOOK)
    whole = replayed()["reads"]["whole"]
    assert (whole["replaced"], whole["extra_turns"]) == (2, 1)


def test_a_chat_that_used_ctxmode_is_told_apart():
    claude_chat(READ, ("mcp__ctxmode__ctx_get", {}, "r1", None), name="with")
    claude_chat(LOOK)
    found = replayed()
    assert (found["chats"], found["chats_with_ctxmode"], found["turns"]) == (1, 1, 1)


def test_it_finds_codex_and_copilot_chats_of_this_project_alone(project):
    usage = {"input_tokens": 900, "cached_input_tokens": 800, "output_tokens": 2}
    counted = {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}}
    for name, folder in (("a", project), ("b", project.parent)):
        records = [{"type": "session_meta", "payload": {"cwd": str(folder)}}, {"type": "event_msg", "payload": counted}]
        save(Path.home() / f".codex/sessions/2026/rollout-{name}.jsonl", records)
    answer = {"type": "assistant.message", "data": {"content": "Done."}}
    start = {"type": "session.start", "data": {"context": {"cwd": str(project)}}}
    save(Path.home() / ".copilot/session-state/s/events.jsonl", [start, answer])
    assert replayed()["by_host"] == {"codex": 1, "copilot-cli": 1}


def test_the_page_keeps_a_chats_words_as_text(tmp_path):
    claude_chat(("Bash", {"command": "echo '<script>'"}, "x", {"stdout": "x"}), LOOK)
    cli("replay", "--html", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(("name", "cause"), [("gone.jsonl", b"does not exist"), ("notes.txt", b"is no transcript")])
def test_a_wrong_path_is_named(write, name, cause):
    write("notes.txt", "hello")
    done = cli("replay", name)
    assert done.returncode and cause in done.stdout + done.stderr


def test_the_tool_list_that_every_turn_pays_for_stays_small(ctx):
    names = ctx.stores.settings.toolsets
    assert len(listing_of([tool for name in names for tool in TOOLSETS[name]]) + instructions_for(names)) <= 5500
