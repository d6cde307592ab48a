import json

import pytest

from support import Wire, cli


def numbers(*options):
    return json.loads(cli("stats", "--json", *options).stdout)


def test_the_counts_equal_what_crossed_the_wire(wire):
    replies = [
        wire.sh("seq 1 50000; echo é😀"),
        wire.call("ctx_get", handle="r1", lines="-30"),
        wire.call("ctx_search", queries=["31415"]),
        wire.call("ctx_get", handle="r99"),
    ]
    sizes = [len(reply.encode()) for reply in replies]
    report = wire.call("ctx_stats")
    assert f"4 calls, processed 288,901 B, returned {sum(sizes):,} B" in report
    project = numbers()
    assert [call["returned"] for call in project["latest_calls"]] == [len(report.encode()), *sizes[::-1]]
    assert project["by_tool"]["ctx_get"]["returned"] == sizes[1] + sizes[3]
    assert project["by_tool"]["ctx_get"]["processed"] == project["by_tool"]["ctx_search"]["processed"] == 0


@pytest.mark.parametrize(("client", "cap"), [("claude-code", 30_000), ("Visual Studio Code", 20_000)])
def test_savings_are_also_given_against_the_hosts_cap(client, cap):
    with Wire(client) as wire:
        returned = len(wire.sh("yes 'some output' | head -c 2000000").encode())
        report = wire.call("ctx_stats")
    assert f"saved {2_000_000 - returned:,} B" in report
    assert f"the {cap:,} B that the host would have shown within its own cap: saved {cap - returned:,} B" in report


def test_a_loss_is_called_a_loss_and_binary_saves_nothing(wire):
    wire.sh("echo hi")
    wire.sh("head -c 5000000 /dev/zero")
    report = wire.call("ctx_stats")
    assert "processed 3 B" in report and "B more" in report and "not counted as saved: 5.0 MB" in report


def test_scopes_add_up(wire, tmp_path, monkeypatch):
    wire.sh("printf 12345")
    cli("run", "printf 123")
    monkeypatch.setenv("CTXMODE_PROJECT", str(tmp_path))
    cli("run", "printf 1")
    reports = [wire.call("ctx_stats", scope=scope) for scope in ("session", "project", "all")]
    assert [report.split("processed ")[1][:3] for report in reports] == ["5 B", "8 B", "9 B"]
    assert len(numbers("--scope", "all")["by_project"]) == 2
