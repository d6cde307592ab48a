"""Which files of the work tree a git command would write, remove or take in. In doubt, more are named."""

import posixpath
from collections.abc import Callable
from fnmatch import fnmatchcase

from .command import GitCommand

_NAMES = ("-z", "--name-only", "--no-renames")
_WITH_VALUE = (
    *("-m", "--message", "-F", "--file", "-s", "--strategy", "-X", "--strategy-option", "--mainline", "--onto", "-x"),
    *("--exec", "-b", "-B", "--orphan", "--source", "--depth", "-e", "--exclude", "--reason"),
)
_GOING_ON = ("--continue", "--abort", "--skip", "--quit", "--edit-todo", "--show-current-patch")


def touched(git: GitCommand) -> list[str]:
    """Return the files that the command would change, relative to the top of the work tree."""
    if git.name not in PREDICTIONS or git.has("--dry-run", "-h", "--help", *_GOING_ON):
        return []
    git.ask("update-index", "-q", "--refresh")  # So that a file of which only the time has changed is not named.
    return PREDICTIONS[git.name](git)


def untracked_among(git: GitCommand, untracked: list[str], ignored: list[str]) -> list[str]:
    """Return those of these files, which git cannot list, that the command would take in or remove."""
    operands = git.operands(_WITH_VALUE)
    if git.has("-n", "--dry-run"):
        return []
    if (
        git.name == "stash"
        and operands[:1] in ([], ["push"], ["save"])
        and git.has("-u", "--include-untracked", "-a", "--all")
    ):
        return _matching(git, untracked + ignored * git.has("-a", "--all"), _stash_paths(git) or [":/"])
    if git.name == "add" and not git.has("-u", "--update", "-p", "--patch"):
        paths = operands + git.paths or [":/"] * git.has("-A", "--all")
        return _matching(git, untracked + ignored * git.has("-f", "--force"), paths)
    if git.name == "clean":
        chosen = untracked * (not git.has("-X")) + ignored * git.has("-x", "-X")
        return _matching(git, chosen, operands + git.paths or ["."])
    return []


def _checkout(git: GitCommand) -> list[str]:
    operands = git.operands(("-b", "-B", "-c", "-C", "--create", "--orphan", "--conflict"))
    target = _branch(git, operands[0]) if operands else ""
    paths = operands[bool(target) :] + git.paths
    if paths:
        return _differing_from(git, target, paths)
    if git.name == "switch" and git.has("--orphan"):
        return git.ask("ls-files", "-z", "--full-name", ":/")
    if git.has("-f", "--force", "--discard-changes"):
        return _differing_from(git, target or "HEAD")
    return _between(git, "HEAD", target) if target else []


def _restore(git: GitCommand) -> list[str]:
    is_staged = git.has("-S", "--staged")
    if is_staged and not git.has("-W", "--worktree"):
        return []
    source = git.value("-s", "--source") or ("HEAD" if is_staged else "")
    return _differing_from(git, source, git.operands(_WITH_VALUE) + git.paths)


def _reset(git: GitCommand) -> list[str]:
    target = next(iter(git.operands()), "HEAD")
    if git.has("--hard"):
        return _differing_from(git, target)
    return _between(git, "HEAD", target) if git.has("--merge", "--keep") else []


def _merge(git: GitCommand) -> list[str]:
    return _merging(git, git.operands(_WITH_VALUE) or ["@{upstream}"])


def _merging(git: GitCommand, names: list[str]) -> list[str]:
    found = _put_aside(git, "merge")
    for commit in filter(None, map(git.commit, names)):
        base = "".join(git.ask("merge-base", "HEAD", commit)) or "HEAD"
        differing = set(_between(git, "HEAD", commit))
        found += [name for name in _between(git, base, commit) if name in differing]
    return found


def _rebase(git: GitCommand) -> list[str]:
    operands = git.operands([option for option in _WITH_VALUE if option != "-m"])
    upstream, branch = [*operands, *["@{upstream}", "HEAD"][len(operands) :]][:2]
    if git.has("--root"):
        return git.ask("ls-files", "-z", "--full-name", ":/")
    return _rebasing(git, upstream, git.value("--onto") or upstream, branch)


def _rebasing(git: GitCommand, upstream: str, onto: str, branch: str) -> list[str]:
    is_up_to_date = not git.ask("rev-list", "-1", f"{branch}..{onto}") and onto == upstream and branch == "HEAD"
    if is_up_to_date and not git.has("-i", "--interactive", "-f", "--force-rebase", "--no-ff", "-x", "--exec"):
        return []
    return _put_aside(git, "rebase") + _between(git, "HEAD", onto) + _in_commits(git, f"{upstream}..{branch}")


def _pull(git: GitCommand) -> list[str]:
    """Fetch first, without moving any ref, to see what would come."""
    operands = git.operands(_WITH_VALUE)
    branch = "".join(git.ask("symbolic-ref", "--quiet", "--short", "HEAD"))
    remote = operands[:1] or git.ask("config", f"branch.{branch}.remote")
    names = [word.partition(":")[0] for word in operands[1:]] or git.ask("config", f"branch.{branch}.merge")
    if not remote or not names:
        return []
    git.ask("fetch", "--quiet", "--no-tags", "--refmap=", *remote, *names)
    configured = git.ask("config", f"branch.{branch}.rebase") or git.ask("config", "pull.rebase")
    if git.has("--rebase", "-r") or (configured not in ([], ["false"]) and not git.has("--no-rebase", "--ff-only")):
        return _rebasing(git, "FETCH_HEAD", "FETCH_HEAD", "HEAD")
    return _merging(git, ["FETCH_HEAD"])


def _pick(git: GitCommand) -> list[str]:
    return _in_commits(git, "--no-walk", "-m", *git.operands(("-m", "--mainline", "--strategy", "-X")))


def _stash(git: GitCommand) -> list[str]:
    action, *rest = git.operands(_WITH_VALUE) or ["push"]
    if action in ("pop", "apply", "branch"):
        named = rest[action == "branch" :][:1]
        stash = "".join(f"stash@{{{name}}}" if name.isdecimal() else name for name in named) or "refs/stash"
        moved = _between(git, "HEAD", f"{stash}^") if action == "branch" else []
        return (
            moved
            + _between(git, f"{stash}^", stash)
            + git.ask("ls-tree", "-r", "-z", "--name-only", "--full-tree", f"{stash}^3")
        )
    if action not in ("push", "save"):
        return []
    paths = _stash_paths(git) or [":/"]
    found = _differing_from(git, "HEAD", paths)
    if git.has("-u", "--include-untracked", "-a", "--all"):
        standard = [] if git.has("-a", "--all") else ["--exclude-standard"]
        found += git.ask("ls-files", "-z", "--full-name", "--others", *standard, "--", *paths)
    return found


def _stash_paths(git: GitCommand) -> list[str]:
    operands = git.operands(_WITH_VALUE)
    return (operands[1:] if operands[:1] == ["push"] else []) + git.paths


def _clean(git: GitCommand) -> list[str]:
    if git.has("-n", "-i", "--interactive"):
        return []
    options = [option for option in ("-d", "-x", "-X") if git.has(option)]
    options += [f"--exclude={pattern}"] if (pattern := git.value("-e", "--exclude")) else []
    lines = git.ask("clean", "--dry-run", *options, "--", *git.operands(_WITH_VALUE), *git.paths)
    return _from_top(git, [line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")])


def _remove(git: GitCommand) -> list[str]:
    if git.has("--cached", "-n"):
        return []
    return git.ask("ls-files", "-z", "--full-name", "--", *git.operands(), *git.paths)


def _move(git: GitCommand) -> list[str]:
    *sources, target = git.operands() + git.paths or [""]
    return (
        []
        if git.has("-n")
        else _from_top(git, [*sources, *(posixpath.join(target, posixpath.basename(one)) for one in sources)])
    )


def _apply(git: GitCommand) -> list[str]:
    """Name the files in patches. One that comes on standard input cannot be read twice."""
    patches = [word for word in git.operands(("-p", "--directory")) if word != "-"]
    if not patches or git.has("--check", "--stat", "--numstat", "--cached"):
        return []
    return [row.split("\t")[-1] for row in git.ask("apply", "--numstat", "-z", *patches)]


def _bisect(git: GitCommand) -> list[str]:
    """Name the files of every commit that the search may come to, as soon as it has both of its ends."""
    action, *rest = git.operands() or [""]
    if action not in ("start", "good", "bad", "old", "new"):
        return []
    marked = git.ask("for-each-ref", "--format=%(objectname)", "refs/bisect") if action != "start" else []
    ends = [*marked, *filter(None, map(git.commit, rest or ["HEAD"] * (action != "start")))]
    base = git.ask("merge-base", "--octopus", *ends) if len(ends) > 1 else []
    return _in_commits(git, *ends, "--not", *base) if base else []


def _worktree(git: GitCommand) -> list[str]:
    action, *rest = git.operands(_WITH_VALUE) or [""]
    return _from_top(git, rest[: 2 if action == "move" else 1]) if action in ("add", "remove", "move") else []


def _branch(git: GitCommand, name: str) -> str:
    """Return the commit of a name, or of the remote branch from which git would make it."""
    remote = ("for-each-ref", "--count=1", "--format=%(objectname)", f"refs/remotes/*/{name}")
    return git.commit(name) or ("" if set(name) & set("*?[") else "".join(git.ask(*remote)))


def _between(git: GitCommand, old: str, new: str) -> list[str]:
    return git.ask("diff-tree", "-r", *_NAMES, old, new, "--", ":/")


def _differing_from(git: GitCommand, commit: str, paths: list[str] | None = None) -> list[str]:
    """Return the files that differ from a commit, or without one, from the index."""
    compare = ["diff-index", *_NAMES, commit] if commit else ["diff-files", *_NAMES]
    return git.ask(*compare, "--", *(paths or [":/"]))


def _in_commits(git: GitCommand, *which: str) -> list[str]:
    return [name.lstrip("\n") for name in git.ask("log", *_NAMES, "--no-relative", "--format=", *which, "--")]


def _put_aside(git: GitCommand, section: str) -> list[str]:
    """Return the changed files, if the command would stash them first."""
    stashes = git.has("--autostash") or git.ask("config", "--bool", f"{section}.autoStash") == ["true"]
    return _differing_from(git, "HEAD") if stashes else []


def _from_top(git: GitCommand, paths: list[str]) -> list[str]:
    prefix = "".join(git.ask("rev-parse", "--show-prefix"))
    return [posixpath.normpath(path[2:] if path.startswith(":/") else posixpath.join(prefix, path)) for path in paths]


def _matching(git: GitCommand, files: list[str], pathspecs: list[str]) -> list[str]:
    """Return the files that these pathspecs take in."""
    marks = (":!", ":^", ":(exclude)")
    excluded = [spec.removeprefix(mark) for spec in pathspecs for mark in marks if spec.startswith(mark)]
    included = [spec for spec in pathspecs if not spec.startswith(marks)] or ["."] * bool(excluded)

    def among(specs: list[str]) -> set[str]:
        tops = _from_top(git, specs) if files else []
        return {file for file in files for top in tops if top == "." or fnmatchcase(f"{file}/", f"{top}/*")}

    return sorted(among(included) - among(excluded))


PREDICTIONS: dict[str, Callable[[GitCommand], list[str]]] = {
    "checkout": _checkout,
    "switch": _checkout,
    "restore": _restore,
    "reset": _reset,
    "merge": _merge,
    "rebase": _rebase,
    "pull": _pull,
    "cherry-pick": _pick,
    "revert": _pick,
    "stash": _stash,
    "clean": _clean,
    "rm": _remove,
    "mv": _move,
    "apply": _apply,
    "am": _apply,
    "bisect": _bisect,
    "worktree": _worktree,
}
