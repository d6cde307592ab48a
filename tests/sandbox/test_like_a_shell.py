"""Each everyday command has the effect that it has in a plain shell, or is refused before it changes anything."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

# Every command must succeed under the sandbox as it does outside it.
SAME = """git status --short
git diff
git diff HEAD --stat
git log --oneline -3
git show --stat
git blame src/a.py
git grep one -- src
git commit -qam x
git commit -q --amend -m y
git add -u && git commit -qm x
git add src && git commit -qm x
git add -A && git commit -qm x
git add src/a.py && git reset -q
git add src/a.py && git restore --staged src/a.py
git restore src/a.py
git checkout -- .
git checkout -q plain
git checkout -q plain && git checkout -q -
git checkout -qf plain
git checkout -q --detach
git checkout -q plain -- src/b.py
git checkout -qb new
git checkout -q remote-only
git checkout -qb mine origin/remote-only
git switch -q plain
git switch -qc new
git co -q plain
git branch new
git branch -m main trunk
git branch -D plain
git branch -u origin/remote-only
git branch --unset-upstream
git tag -am v1 v1
git stash -q
git stash -q && git stash pop -q
git stash -qu
git stash -qu && git stash apply -q
git stash push -q -m "a b" -- src
git reset -q --hard
git reset -q --hard plain
git reset -q --soft HEAD~1
git merge -q plain
git commit -qam x && git merge -q --no-edit plain
git commit -qam x && git rebase -q plain
git rebase -q --autostash plain
git cherry-pick plain
git commit -qam x && git revert --no-edit HEAD
git commit -qam x && git format-patch -q -1 -o "$TMPDIR" && git reset -q --hard HEAD~1 && git am -q "$TMPDIR"/0001-x.patch
git diff > "$TMPDIR/p" && git checkout -- src && git apply "$TMPDIR/p"
git fetch -q
git pull -q origin remote-only
git commit -qam x && git pull -q --rebase origin remote-only
git push -q
git checkout -qb new && git push -qu origin new && git rev-parse @{u}
git push -q origin :remote-only
git remote add up https://example.com/a.git && git remote get-url up
git remote set-url origin git@example.com:a/b.git
git remote rename origin upstream
git remote remove origin
git config user.name Other && git commit -qam x
git rm -q src/b.py
git mv src/b.py src/c.py
git clean -fdq
git gc -q
git worktree add -q src/tree plain
sed -i.bak s/one/two/ src/a.py
mkdir -p src/x/y && cp src/a.py src/x/y && mv src/x src/z
tar cf "$TMPDIR/t" src && rm -r src && tar xf "$TMPDIR/t"
echo x > "/tmp/ctxmode-test-$$-$RANDOM" && rm /tmp/ctxmode-test-$$-*""".split("\n")
# These need a hidden or a protected file, or one outside the project, in at least one of the layouts.
MAY_BE_REFUSED = """git checkout -q guarded
git co -q guarded
git switch -q guarded
git checkout -q guarded -- .
git restore --source guarded :/
git reset -q --hard guarded
git merge -q guarded
git commit -qam x && git rebase -q guarded
git cherry-pick guarded
git pull -q origin guarded
git -C "$(git rev-parse --show-toplevel)" bisect start guarded main~1
git rm -rqf :/
git worktree add -q ../../elsewhere
git config core.fsmonitor ./src/a.py
git config alias.st '!sh'
git remote add evil 'ext::sh -c id'
git init -q --bare "$TMPDIR/b" && git remote add mine "$TMPDIR/b\"""".split("\n")
WITH_NEW_GUARDED_FILES = ["git stash -qu", "git add -A", "git clean -fdxq", "git stash -qu -- src"]
LAYOUTS = ["hidden", "subfolder", "worktree"]  # The last has a protected file, as any other layout does.
GUARDED = {"hidden": ["secrets/deep/key.txt", "conf/.env.example"], "subfolder": ["../top.txt"]}


def shell(code, cwd):
    return subprocess.run(["bash", "-c", code], cwd=cwd, capture_output=True, text=True)


class Place:
    """A repository with a remote, which can be put back as it was."""

    def __init__(self, top, layout):
        self.top, self.kept, self.remote = top / "work", top / "kept", top / "work/remote.git"
        main = self.top / "main"
        self.root = {"subfolder": main / "app", "worktree": self.top / "linked"}.get(layout, main)
        inside = main / "app" if layout == "subfolder" else main
        self.guarded = GUARDED.get(layout, [".mcp.json"])
        for name in ["src/a.py", "src/b.py", *self.guarded]:
            (inside / name).parent.mkdir(parents=True, exist_ok=True)
            (inside / name).write_text("one\n")
        self._must(
            f"""git init -q --bare {self.remote} && git init -qb main {main} && git remote add origin {self.remote}
            git config alias.co checkout && git commit -qm empty --allow-empty && git add :/ && git commit -qm first
            git checkout -qb plain && echo two > src/b.py && git commit -qam plain
            git checkout -qb guarded main && for f in src/b.py {" ".join(self.guarded)}; do echo three > $f; done
            git commit -qam guarded && git checkout -q main && git push -qu origin main guarded plain:remote-only""",
            inside,
        )
        if layout == "worktree":
            self._must(f"git checkout -q --detach && git worktree add -q {self.root} main", main)
        self._must("echo more >> src/a.py && echo new > src/new.txt", self.root)

    def keep(self):
        for file in self.top.rglob("*"):
            os.utime(file, (time.time() - 60,) * 2)
        shutil.copytree(self.top, self.kept, symlinks=True)

    def put_back(self):
        shutil.rmtree(self.top)
        shutil.copytree(self.kept, self.top, symlinks=True)
        self._must("git update-index -q --refresh", self.root)

    def state(self):
        files = [
            file for file in self.top.rglob("*") if file.is_file() and not {".git", "remote.git"} & set(file.parts)
        ]
        asked = "git ls-files -sv :/; git for-each-ref; git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD"
        told = shell(f"{asked}; git config --local -l | sort; git -C {self.remote} for-each-ref", self.root).stdout
        return {str(file): file.read_bytes() for file in files}, told.split("\n")

    @staticmethod
    def _must(code, cwd):
        done = shell(f"set -e; {code}", cwd)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def place(request, tmp_path, monkeypatch, mechanism, start):
    for role in ("AUTHOR", "COMMITTER"):
        for name, value in {"NAME": "Test", "EMAIL": "t@example.com", "DATE": "2026-01-01T00:00:00Z"}.items():
            monkeypatch.setenv(f"GIT_{role}_{name}", value)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    place = Place(tmp_path.resolve(), request.param)
    monkeypatch.setenv("CTXMODE_PROJECT", str(place.root))
    settings = Path.home() / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"permissions": {"deny": ["Read(.env.*)"]}}))
    place.ctx = start(f'[sandbox]\nhide = ["secrets"]\nwrite = ["{place.remote}"]')
    return place


def compare(place, commands, may_be_refused):
    """Return what went wrong, and how many commands were refused."""
    faults, refused = [], 0
    place.keep()
    place.put_back()
    before = place.state()
    for code in commands:
        place.put_back()
        plain = shell(f'{code}; status=$?; rm -rf "$TMPDIR"/*; exit $status', place.root)
        assert plain.returncode == 0, (code, plain.stderr)
        wanted = place.state()
        place.put_back()
        reply = place.ctx.sh(code, cwd=str(place.root))
        if " exit 0 " in reply.split("\n")[0] and place.state() == wanted:
            continue
        got, refused = place.state(), refused + 1
        if code.startswith("git commit -qam x &&"):  # Only the second command is refused.
            place.put_back()
            shell("git commit -qam x", place.root)
        is_unchanged = got == (place.state() if code.startswith("git commit -qam x &&") else before)
        if not (may_be_refused and is_unchanged and "\nsandbox: " in reply and " exit 0 " not in reply):
            faults.append(f"{code}: {reply} {set(got[1]) ^ set(wanted[1])}")
    return faults, refused


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("place", LAYOUTS, indirect=True)
def test_a_command_that_needs_no_guarded_file_does_as_in_a_plain_shell(place, mechanism, half):
    # Landlock cannot open /tmp without opening the test's own folders in it.
    commands = [code for code in SAME[half::2] if "/tmp/" not in code or mechanism != "Landlock"]
    assert compare(place, commands, may_be_refused=False)[0] == []


@pytest.mark.parametrize("place", LAYOUTS, indirect=True)
def test_one_that_does_is_refused_before_it_changes_anything(place):
    faults, refused = compare(place, MAY_BE_REFUSED, may_be_refused=True)
    assert faults == [] and refused >= 15


@pytest.mark.parametrize("place", ["hidden"], indirect=True)
def test_so_is_one_that_would_take_in_new_guarded_files(place):
    for name in ("secrets/new.txt", ".ctxmode.toml"):
        (place.root / name).write_text("")
    assert compare(place, WITH_NEW_GUARDED_FILES, may_be_refused=True) == ([], 3)


@pytest.mark.parametrize("place", ["hidden"], indirect=True)
def test_a_hidden_file_is_there_and_unreadable_and_a_change_to_it_is_never_committed_wrongly(place):
    reply = place.ctx.sh("test -s secrets/deep/key.txt && echo there; cat secrets/deep/key.txt")
    assert "there" in reply and "Permission denied" in reply and "is hidden" in reply
    assert " exit 0 " in place.ctx.sh("git commit -qam x")  # In the second in which the files were written.
    (place.root / "secrets/deep/key.txt").write_text("changed\n")
    before = place.state()
    assert "is hidden" in place.ctx.sh("git commit -qam y") and place.state() == before


@pytest.mark.parametrize("place", ["protected"], indirect=True)
def test_a_hook_runs_as_ever_while_git_has_a_copy_of_its_configuration(place):
    hook = place.root / ".git/hooks/pre-push"
    hook.write_text('#!/bin/sh\necho "hook in [$GIT_COMMON_DIR] [$(git config core.hooksPath)]"; exit 1')
    hook.chmod(0o755)
    reply = place.ctx.sh("git push -u origin plain")
    assert "hook in [] []" in reply and " exit 1 " in reply


@pytest.mark.parametrize("place", ["protected"], indirect=True)
def test_the_reply_names_the_sandbox_for_a_push_to_a_folder_and_for_other_processes(place, start, mechanism):
    ctx = start()
    assert f"sandbox: {place.remote} is not writable" in ctx.sh("git commit -qam x && git push")
    with subprocess.Popen(["sleep", "60"]) as other:
        reply = ctx.sh(f"kill {other.pid}")
        other.kill()
    assert " exit 0 " in reply or "only its own processes" in reply
    assert ("only its own processes" in ctx.sh("ps aux | grep sleep")) == (mechanism == "bubblewrap")


@pytest.mark.parametrize("place", ["hidden"], indirect=True)
def test_asking_git_from_outside_runs_nothing_that_the_repository_names(place):
    hook = place.root / ".git/hooks/post-index-change"
    shell(
        "git config filter.x.clean 'touch ran; cat'; echo '* filter=x' > .gitattributes; touch src/b.py secrets/deep/*",
        place.root,
    )
    hook.write_text("#!/bin/sh\ntouch ran")
    hook.chmod(0o755)
    assert " exit 0 " in place.ctx.sh("true") and not (place.root / "ran").exists()
