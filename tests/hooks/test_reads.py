"""The host's file reads: what is left out, and all the cases in which nothing may be."""

import os
import random
import re

import pytest

from ctxmode.base.project import home
from ctxmode.hosts.trace import faults
from replay import Chat

LINES = [f"setting_{n} = load('a value that is long enough to count', {n})" for n in range(1, 121)]
SOURCE = "".join(
    f"def handle_{n}(request):\n"
    + "".join(f"    step_{n}_{k} = request.take({k}, 'of {n}')\n" for k in range(15))
    + "\n"
    for n in range(40)
).split("\n")


@pytest.fixture
def chat(project):
    chat = Chat("claude-code")
    chat.start()
    yield chat
    assert faults() == []


def read(chat, lines=LINES, first=1, limit=None, **changes):
    """The lines that the model gets, by the numbers that the host gives them. None if the read stays whole."""
    path = str(chat.folder / "app.py")
    part = lines[first - 1 : first - 1 + (limit or len(lines))]
    arguments = {"file_path": path} | ({"offset": first, "limit": limit} if limit else {})
    file = {"filePath": path, "content": "\n".join(part), "startLine": first, "numLines": len(part)}
    reply = chat.send("PostToolUse.read", tool_input=arguments, tool_response={"type": "text", "file": file}, **changes)
    if not reply:
        return None
    new = reply["hookSpecificOutput"]["updatedToolOutput"]["file"]
    return dict(enumerate(new["content"].split("\n"), new["startLine"]))


def test_a_second_read_says_where_the_lines_are_and_its_repeat_is_whole(chat):
    assert read(chat) is None
    assert "Lines 1-120 are as you last read" in read(chat)[1]
    assert read(chat, first=20, limit=40)
    assert read(chat) is None and read(chat, first=20, limit=40) is None


@pytest.mark.parametrize("seed", range(4))
def test_each_line_is_at_its_true_number_or_was_seen_and_changes_have_their_surroundings(chat, seed):
    chance, lines = random.Random(seed), list(LINES)
    for n in range(3):
        place = chance.randrange(len(lines))
        lines[place : place + chance.randrange(3)] = [f"changed_{n} = 1"]
    read(chat)
    got = read(chat, lines)
    spans = re.findall(r"Lines (\d+)-(\d+)", "\n".join(got.values()))
    left_out = {n for first, last in spans for n in range(int(first), int(last) + 1)}
    assert left_out
    for number, line in enumerate(lines, 1):
        assert line in LINES if number in left_out else got[number] == line
        assert line in LINES or left_out.isdisjoint(range(number - 3, number + 4))


def test_what_the_chat_wrote_counts_as_seen_and_an_edit_that_was_undone_elsewhere_is_shown(chat):
    path, text = str(chat.folder / "app.py"), "\n".join(LINES)
    chat.send("PostToolUse.write", tool_input={"file_path": path, "content": text})
    edit = {"file_path": path, "old_string": "count', 60)", "new_string": "count', 0)"}
    chat.send("PostToolUse.edit", tool_input=edit, tool_response={"originalFile": text})
    got = read(chat)
    assert got[60] == LINES[59] and LINES[5] not in got.values()


def compact(chat):
    chat.send("PreCompact")


def resume(chat):
    chat.start(source="resume")


def go_idle(chat):
    for about in home().glob("seen/*/about"):
        os.utime(about, (1, 1))


def clear_old_results(chat):
    chat.write({"type": "system", "subtype": "microcompact_boundary"})


def rewind(chat):
    for name in "bc":
        chat.write({"type": "user", "uuid": name, "parentUuid": "a", "message": {"content": name}})


def replace_transcript(chat):
    chat.transcript.write_text("{}\n")


def write_another_setting(text):
    def change(chat):
        (chat.folder / ".ctxmode.toml").write_text(text)

    return change


OFF = [write_another_setting('routing = "off"'), write_another_setting('reads = "whole"')]


@pytest.mark.parametrize("between", [compact, resume, go_idle, clear_old_results, rewind, replace_transcript, *OFF])
def test_a_read_is_whole_if_the_model_may_have_lost_the_lines_or_the_user_says_so(chat, between):
    chat.write({"type": "user", "uuid": "a", "message": {"content": "Look at app.py"}})
    read(chat)
    between(chat)
    assert read(chat) is None


def test_chats_and_agents_do_not_share_lines(chat):
    other = Chat("claude-code")
    other.start()
    assert read(chat) is read(other) is read(chat, agent_id="a1") is read(chat, agent_id="a2") is None
    assert read(chat, agent_id="a1")


def test_a_fold_has_the_outline_and_what_the_prompt_and_an_error_point_to(chat, write):
    assert read(Chat("claude-code"), SOURCE) is None
    write(".ctxmode.toml", 'reads = "folded"')
    chat.prompt("Why is handle_7 slow?")
    chat.run("python app.py", 'Traceback:\n  File "app.py", line 345, in x\nKeyError: 1', 1)
    got = read(chat, SOURCE)
    kept = {number for number, line in got.items() if line == SOURCE[number - 1] and line}
    assert kept >= {n for n, line in enumerate(SOURCE, 1) if line.startswith("def ") or "step_7_" in line} | {345}
    assert "step_30_5" not in str(got)
    assert read(chat, SOURCE, 510, 30) is None
    assert read(chat, SOURCE) is None


def test_a_ranged_read_is_never_folded(chat, write):
    write(".ctxmode.toml", 'reads = "folded"')
    chat.prompt("Read it")
    assert read(chat, SOURCE, 1, 2000) is None
