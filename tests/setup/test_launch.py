import subprocess

import pytest

from ctxmode.setup.launch import HookCommand, hook_host, parse_hook

FOLDERS = ["My Tools", "it's", 'a"b', "back\\slash", "$HOME `id`; é", "it’s"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_hook_command_runs_from_an_awkward_path(folder, write):
    program = write(f"{folder}/ctx", '#!/bin/sh\necho "$@"; exit 2')
    program.chmod(0o755)
    done = subprocess.run(str(HookCommand(str(program), "codex", "Stop")), shell=True, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"hook codex Stop\n")


def test_a_hook_command_succeeds_once_ctx_is_gone(project):
    command = str(HookCommand(str(project / "ctx"), "gemini", "BeforeTool"))
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 0


def test_powershell_gets_its_call_operator_and_doubled_quotes():
    command = HookCommand("C:\\O'Neil’s Tools\\ctx.exe", "vscode", "Stop", is_powershell=True)
    assert str(command) == "& 'C:\\O''Neil’’s Tools\\ctx.exe' hook vscode Stop; exit 0"


@pytest.mark.parametrize("is_powershell", [False, True])
@pytest.mark.parametrize("folder", FOLDERS)
def test_a_written_command_is_recognised(folder, is_powershell):
    command = HookCommand(f"/{folder}/ctx", "claude-code", "Stop", is_powershell)
    assert parse_hook(str(command)) == command and hook_host(str(command)) == "claude-code"


@pytest.mark.parametrize("program", ["true; /bin/ctx", "$(true)/ctx", "'a' '/ctx'", "A=1 ctx", "myctx", "& 'a';'/ctx'"])
def test_a_command_with_anything_more_is_not_of_our_form(program):
    assert parse_hook(f"{program} hook codex Stop; exit 0") is None
