import json
import sqlite3
import uuid
from contextlib import closing

from ctxmode.base.project import home
from ctxmode.db import database


def test_a_user_gets_only_their_own_memories_one_a_line(ctx):
    saved = json.loads(ctx.SaveMemory(userIdentifier="ann@example.com", conciseMemoryText="Likes tea\nwith milk"))
    assert uuid.UUID(saved["id"]).version == 4 and saved["memoryText"] == "Likes tea with milk"
    ctx.SaveMemory(userIdentifier="Ann@example.com", conciseMemoryText="Uses vim")
    assert ctx.GetMemories(userIdentifier="ann@example.com") == "Likes tea with milk\nUses vim"
    assert ctx.GetMemories(userIdentifier="bob@example.com").startswith("No memories")
    assert "No m1" in ctx.error("get", handle="m1") and "No match" in ctx.search(queries="tea")


def test_a_delete_never_reaches_another_users_memory(ctx):
    for user in "ab":
        ctx.SaveMemory(userIdentifier=user, conciseMemoryText="Likes tea")
    assert "Give userIdentifier" in ctx.error("DeleteMemory", memoryText="Likes tea")
    assert not json.loads(ctx.DeleteMemory(memoryText="Likes tea", userIdentifier="c"))["success"]
    assert json.loads(ctx.DeleteMemory(memoryText="Likes tea", userIdentifier="a"))["success"]
    assert ctx.GetMemories(userIdentifier="b") == "Likes tea"
    assert json.loads(ctx.DeleteMemory(memoryText="Likes tea"))["success"]


def test_a_cut_list_keeps_the_newest_and_says_so(ctx):
    for number in range(50):
        ctx.SaveMemory(userIdentifier="a", conciseMemoryText=f"Fact number {number}")
    text = ctx.GetMemories(userIdentifier="a", budget=200)
    assert text.startswith("(41 older memories not shown") and text.endswith("number 49")


def test_a_save_under_anothers_lock_is_an_error_and_no_false_success(start, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.1)
    ctx = start()
    ctx.save_memory(summary="first")
    with closing(sqlite3.connect(home() / "memory.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in ctx.error("SaveMemory", userIdentifier="a", conciseMemoryText="x")
        assert "locked" in ctx.error("save_memory", summary="second")
