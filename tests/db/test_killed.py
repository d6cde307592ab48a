"""kill -9 at seeded moments: the store opens, and what was acknowledged is there."""

import itertools
import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from ctxmode.base.project import home
from ctxmode.db import quarantine
from ctxmode.db.database import Database
from ctxmode.upkeep.damage import check_stores

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork")

KILLS = 8
# Forks a victim for each line of input, so that imports are paid once. A victim prints what it has acknowledged.
VICTIMS = """
import itertools, os, sys
from pathlib import Path
from ctxmode.base.project import find_project, home
from ctxmode.db.database import Database
from ctxmode.tools.catalog import TOOLSETS, find
from ctxmode.tools.dispatch import invoke
from ctxmode.session.call import Call
from ctxmode.session.session import Session

def call(name, **arguments):
    reply = invoke(Call(session), find(TOOLSETS["core"] + TOOLSETS["notes"], name), arguments)
    assert not reply.is_error, reply.text
    return reply

def run(mark):
    return call("ctx_execute", language="shell", code=f"seq 30000; echo {mark}").handle

def index(mark):
    Path(mark).write_text("some words\\n" * 9000 + mark)
    call("ctx_index", path=mark)
    call("ctx_search", queries=[mark])
    return session.stores.sources.named(mark)[0].handle

def save(mark):
    return call("save_memory", summary=mark).handle

def migrate(mark):
    steps = [["CREATE TABLE t (n)", "INSERT INTO t VALUES (1)"]]
    steps += [["CREATE TABLE big AS SELECT zeroblob(900000)", "UPDATE t SET n = 2", "ALTER TABLE t ADD m DEFAULT 3"]]
    for version in (1, 2):
        database = Database(home() / "migrated" / f"{mark}.db", steps[:version])
        database.check()
        database.close()
    return mark

for line in sys.stdin:
    if not (pid := os.fork()):
        session = Session(find_project(), "victim")
        for turn in itertools.count():
            mark = f"mark{line.strip()}x{turn}"
            os.write(1, f"{os.getpid()} {globals()[sys.argv[1]](mark)} {mark}\\n".encode())
    os.write(1, f"ended {os.waitpid(pid, 0)[1]}\\n".encode())
"""


def acknowledged(work):
    """Each handle that a victim gave out before it was killed, with the mark in its text."""
    rng, rows = random.Random(work), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", VICTIMS, work], **pipes) as parent:
        for kill in range(KILLS):
            print(kill, file=parent.stdin, flush=True)
            lines = iter(parent.stdout.readline, "")
            first = next(lines)
            killer = threading.Timer(rng.uniform(0, 0.12), os.kill, (int(first.split()[0]), signal.SIGKILL))
            killer.start()
            for line in itertools.chain([first], lines):
                if line.startswith("ended"):
                    break
                rows.append(line.split()[1:])
            killer.join()
            assert line == f"ended {signal.SIGKILL.value}\n"
    return rows


@pytest.mark.parametrize("work", ["run", "index", "save"])
def test_all_that_was_acknowledged_survives(work, ctx):
    rows = acknowledged(work)
    assert check_stores(ctx.stores) == [] and len(dict(rows)) == len(rows) >= KILLS
    assert quarantine.files(home()) == quarantine.files(ctx.stores.project.data_folder) == []
    for handle, mark in rows:
        assert mark in ctx.get(handle=handle, lines="-1").partition("\n")[2]
    for handle, mark in rows[-10:]:
        assert f"{handle} " in ctx.search(queries=[mark]) or f"{handle}:" in ctx.search(queries=[mark])


def test_a_migration_is_all_or_nothing():
    done = dict(acknowledged("migrate"))
    for file in (home() / "migrated").glob("*.db"):
        with closing(Database(file, [[], []], starts_over=False)) as later, closing(sqlite3.connect(file)) as raw:
            version = raw.execute("PRAGMA user_version").fetchone()[0]
            tables = [name for (name,) in raw.execute("SELECT name FROM sqlite_master")]
            assert tables == ["t", "big"][:version] and (version == 2 or file.stem not in done)
            assert not version or raw.execute("SELECT * FROM t").fetchall() == [[(1,)], [(2, 3)]][version - 1]
            later.check()
