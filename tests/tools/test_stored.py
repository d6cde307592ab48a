"""Working with what is stored: handles and globs in place of files, waiting for a run, and the list."""

import json
import os
import subprocess
import sys

import pytest

from support import CTX, cli


def test_code_runs_over_a_stored_output_without_running_it_again(ctx, write, project):
    ctx.sh("echo ran >> count; seq 1000")
    count = "print(sum(map(int, FILE_CONTENT.split())), len(open(FILE_PATH).readlines()))"
    assert ctx.execute_file(path="r1", language="python", code=count).endswith("\n500500 1000")
    assert (project / "count").read_text() == "ran\n"
    assert ctx.get(handle="last").startswith("r2 ")
    write("r1", "5\n")
    assert ctx.execute_file(path="r1", language="python", code=count).endswith("\n5 1")


def test_a_glob_is_joined_for_code_and_shown_file_by_file_without(ctx, write):
    write("logs/a.log", "one")
    write("logs/b.log", "two\nneedle\n")
    assert ctx.execute_file(path="logs/*.log", language="shell", code='cat "$FILE_PATH"').endswith("\none\ntwo\nneedle")
    assert ctx.execute_file(path="logs/*.log") == "f1 logs/a.log\none\nf2 logs/b.log\ntwo\nneedle"
    found = ctx.get(path="**/*.log", grep="needle")
    assert found.startswith("matches in 1 of 2 files\nf2 logs/b.log") and found.endswith("2:needle")
    assert "No file matches" in ctx.error("execute_file", path="logs/*.txt")
    write("logs/[ab].log", "exact\n")
    assert ctx.execute_file(path="logs/[ab].log").endswith("\nexact")


def test_many_files_stay_within_the_budget_and_the_rest_is_named(ctx, write):
    for number in range(40):
        write(f"{number:02}.md", "words\n" * 500)
    text = ctx.get(path="*.md")
    assert len(text.encode()) <= 7500 and "No room for" in text and "f1 00.md" in text


def test_a_path_is_read_as_it_is_now_and_under_the_usual_limits(ctx, write):
    write("a.py", "one\n")
    ctx.get(path="a.py")
    write("a.py", "one\ntwo\n")
    assert ctx.get(path="a.py", lines="2").endswith("\n2 two")
    write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(./a.py)"]}}))
    assert "a.py" in ctx.error("get", path="a.py") and "left out: 1 file" in ctx.error("get", path="*.py")
    assert "not both" in ctx.error("get", path="a.py", handle="f1")


def test_until_returns_at_the_pattern_and_gives_only_what_is_new(ctx, project):
    ctx.sh(
        "echo boot; echo ready 1; until [ -e go ]; do sleep 0.02; done; echo ready 2; until [ -e end ]; do sleep 0.02; done; exit 3",
        background=True,
    )
    first = ctx.get(handle="r1", until=r"ready \d")
    assert "matched at line 2" in first and first.endswith("\n1 boot\n2 ready 1")
    assert ctx.get(handle="r1", until="ready", wait=50).endswith("no match within 0.1s · nothing new")
    (project / "go").touch()
    second = ctx.get(handle="r1", until="ready")
    assert second.split("\n")[1:] == ["3 ready 2"]
    (project / "end").touch()
    assert "exit 3" in (last := ctx.get(handle="last", until="never")) and "ended without a match" in last


def test_much_new_output_is_digested_with_the_matching_line(ctx):
    ctx.sh("seq 20000; echo listening on 80; seq 20000; sleep 600", background=True)
    text = ctx.get(handle="r1", until="listening")
    assert "\n20001:listening on 80\n" in text and 'lines "1-' in text and len(text) <= 4096


def test_only_a_run_can_be_waited_for(ctx):
    ctx.index(content="text")
    assert "not a run" in ctx.error("get", handle="f1", until="x")


def test_list_shows_runs_and_folders(write):
    assert b"Nothing is stored" in cli("list").stdout
    write("docs/a.md", "a")
    write("docs/b.md", "b")
    cli("index", "docs")
    cli("run", "echo hi; exit 2")
    lines = cli("list").stdout.decode().splitlines()
    assert lines[0].startswith("r1 [echo hi; exit 2] exit 2") and lines[1:] == ['"docs" · 2 files, 2 B']


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("agent", "is_shown"), [({}, True), ({"COPILOT_AGENT": "1"}, False)])
def test_a_live_tail_is_for_a_person_only(agent, is_shown):
    ours, theirs = os.openpty()
    variables = {
        name: os.environ[name] for name in os.environ if name.startswith(("CTXMODE", "PATH", "HOME", "PYTHON"))
    }
    command = [*CTX, "run", "echo early; sleep 1.2"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=variables | {"TERM": "xterm"} | agent):
        os.close(theirs)
        screen = b""
        while b"exit 0" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert (b"early" in screen.partition(b"exit 0")[0]) == is_shown
