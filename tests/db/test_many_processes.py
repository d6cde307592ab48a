"""Many processes on one project."""

import threading
from concurrent.futures import ThreadPoolExecutor

from ctxmode.hosts.trace import faults
from ctxmode.memory.items import PROMPT, RUN, Where
from ctxmode.upkeep.retention import sweep
from replay import Chat
from support import Wire, service_log

SERVERS, ROUNDS = 8, 3


def test_eight_servers_and_their_hooks_lose_nothing_and_share_no_handle(ctx, tmp_path):
    ready = threading.Barrier(SERVERS)

    def hooks(server):
        chat = Chat("claude-code")
        for turn in range(ROUNDS):
            chat.prompt(f"Please look at mark{server}x{turn}")
            chat.run(f"make mark{server}x{turn}")

    def work(server):
        handles = []
        with (tmp_path / "stderr").open("ab") as errors, Wire(stderr=errors) as wire, ThreadPoolExecutor(1) as beside:
            ready.wait()
            hooked = beside.submit(hooks, server)
            for mark in (f"mark{server}x{turn}" for turn in range(ROUNDS)):
                handles.append((wire.sh(f"seq 20000; echo {mark}").split()[0], mark))
                handles.append((wire.call("save_memory", summary=mark).split()[1].rstrip("."), mark))
                assert mark in wire.call("ctx_search", queries=[mark], source=handles[-2][0]).partition("\n")[2]
            hooked.result()
        return handles

    with ThreadPoolExecutor(SERVERS) as pool:
        handles = [pair for some in pool.map(work, range(SERVERS)) for pair in some]
    assert faults() == [] and (tmp_path / "stderr").read_text() == ""
    assert len(dict(handles)) == 2 * SERVERS * ROUNDS
    assert all(mark in ctx.get(handle=handle, lines="-9") for handle, mark in handles)
    events = ctx.stores.history
    assert [len(events.find(Where([kind]))) for kind in (PROMPT, RUN)] == [SERVERS * ROUNDS, 2 * SERVERS * ROUNDS]
    assert ctx.reply("stats", scope="project").data["calls"] == 3 * SERVERS * ROUNDS


def test_sweeps_during_runs_and_reads_never_cost_a_reply(start, write):
    ctx, done = start("[retention]\noutputs.bytes = 1000"), threading.Event()
    write("log", service_log(20_000))

    def sweeping():
        while not done.wait(0.002):
            sweep(ctx.stores)

    def work(_):
        text = ctx.sh("cat log; exit 3")
        assert "exit 3" in text and "NullReferenceException" in text
        reply = ctx.reply("get", handle=text.split()[0], grep="NullRef")
        assert "1 match" in reply.text or "expired" in reply.text or "could not be kept" in text

    with ThreadPoolExecutor(4) as pool:
        sweeper = pool.submit(sweeping)
        try:
            list(pool.map(work, range(12)))
        finally:
            done.set()
        sweeper.result()
