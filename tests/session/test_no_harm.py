"""Leftovers, deletions at the wrong moment, and oversized input."""

import os
import sqlite3
from contextlib import closing

from ctxmode.db.database import WAL_KEPT_BYTES, Database
from ctxmode.search import ranking
from support import CTX, Wire


def test_the_next_server_removes_the_temporary_folders_of_a_killed_one_and_no_others(tmp_path):
    (tmp_path / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    with Wire(env=env) as living, Wire(env=env, command=[*CTX, "serve"]) as killed:
        living.sh('echo kept > "$TMPDIR/living"')
        killed.sh('mkdir -p "$TMPDIR/a/killed" && chmod 500 "$TMPDIR/a"')
        killed.process.kill()
        killed.process.wait()
        with Wire(env=env) as following:
            following.sh("true")
        assert not list(tmp_path.rglob("killed")) and "kept" in living.sh('cat "$TMPDIR/living"')
    assert not list((tmp_path / "tmp").iterdir())


def test_a_source_that_expires_during_a_search_does_not_fail_it(ctx, named_files_only, monkeypatch):
    ctx.sh("echo the first walrus")
    ctx.sh("echo the second walrus")
    sources, look_up = ctx.stores.sources, ranking.Sources.read
    doomed = sources.get("r1")
    ctx.search(queries="walrus")

    def read_after_retention(self, *arguments):
        with sources.write() as writer:
            writer.delete([doomed])
        return look_up(self, *arguments)

    monkeypatch.setattr(ranking.Sources, "read", read_after_retention)
    found = ctx.search(queries="walrus")
    assert "second walrus" in found and "first walrus" not in found


def test_an_oversized_query_is_refused_before_anything_is_done(ctx, write, project):
    write("a.txt", "words")
    assert "in 20,000 characters" in ctx.error("search", queries="a" * 5_000_000)
    assert "the limit is 100" in ctx.error(
        "batch_execute", commands=["touch ran"], queries=" ".join(f"w{n}" for n in range(200))
    )
    assert not (project / "ran").exists() and not ctx.stores.sources.counter("revision")


def test_no_checkpoint_runs_beside_a_writer_and_the_log_stays_small(tmp_path, monkeypatch):
    path, could_write, connect = tmp_path / "a.db", [], sqlite3.connect

    def on_statement(statement):
        if "wal_checkpoint(PASSIVE)" in statement:
            with closing(connect(path, timeout=0, isolation_level=None)) as other:
                try:
                    could_write.append(bool(other.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(on_statement)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    with closing(Database(path, [["CREATE TABLE rows (data)"]])) as database:
        for _ in range(30):
            with database.write() as connection:
                assert connection.execute("PRAGMA wal_autocheckpoint").fetchall() == [(0,)]
                connection.execute("INSERT INTO rows VALUES (zeroblob(1000000))")
            assert (tmp_path / "a.db-wal").stat().st_size < 2 * WAL_KEPT_BYTES
    assert could_write and not any(could_write)
