"""ctx_index."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import model_validator

from ctxmode.base.errors import BadInput, Refused
from ctxmode.base.project import repository_around
from ctxmode.formats.kinds import TextKind, text_kind_of
from ctxmode.pipeline.present import facts_of, headline
from ctxmode.privacy.exclusions import Exclusions
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.sources.files import Intake, store_files, store_stream
from ctxmode.sources.store import FILE, Source
from ctxmode.sources.walk import Filters, walk
from ctxmode.text.decode import printable
from ctxmode.text.measure import byte_count, clip, count, one_line
from ctxmode.tools.tool import Arguments, ListOf, Tool, argument

DEFAULT_MAX_FILES = 50_000


class IndexArguments(Arguments):
    path: str | None = argument("A file or a folder.")
    content: str | None = argument("Text, in place of `path`. It is read as Markdown.")
    source: str | None = argument(
        "A label. Indexing under it again replaces what had it. Default: the path.", hint="Label; reuse replaces"
    )
    include: ListOf[str] = argument("Only files that match one of these, written as in `.gitignore`.", [])
    exclude: ListOf[str] = argument("No files or folders that match one of these.", [])
    extensions: ListOf[str] = argument("Only files with one of these extensions.", [])
    max_depth: int | None = argument("Levels of subfolders to enter. Default: all.", ge=0)
    max_files: int = argument(f"The most files to take. Default: {DEFAULT_MAX_FILES:,}.", DEFAULT_MAX_FILES, ge=1)
    respect_gitignore: bool = argument(
        "Skip what git ignores, `node_modules` and virtual environments. Default: true.", True
    )
    follow_symlinks: bool = argument("Follow symbolic links inside the folder. Default: false.", False)

    @model_validator(mode="after")
    def _path_or_content(self) -> Self:
        if bool(self.path) == bool(self.content):
            raise ValueError("give either path or content.")
        return self


def index(call: Call, args: IndexArguments) -> Reply:
    workspace = call.workspace
    if args.content:
        return _index_text(call, args.content, workspace.sources.masked(args.source or ""))
    path = workspace.resolve(args.path or ".")
    label = workspace.sources.masked(args.source or workspace.display(path))
    if path.is_dir():
        return _index_folder(call, path, label, args)
    if reason := Exclusions(workspace.project.base).reason(path):
        raise Refused(f"{workspace.display(path)} is never indexed ({reason}). Read it with the host's own tool.")
    intake = _store(call, [path])
    if intake.unreadable:
        raise intake.unreadable[0][1]
    if intake.binary:
        raise BadInput(
            f"{workspace.display(path)} is binary, so it was not indexed. Convert it to text with a command."
        )
    replaced = _publish(call, label, intake.stored)
    (source,) = intake.stored
    text = _confirmation(call, source, "indexed" if intake.fresh else "unchanged", replaced)
    return Reply(text, facts_of(source), handle=source.handle, processed=[source.size] if intake.fresh else [])


def _index_text(call: Call, content: str, label: str) -> Reply:
    workspace = call.workspace
    form = TextKind.LOG if text_kind_of(label) is TextKind.LOG else TextKind.MARKDOWN
    source = store_stream(workspace.sources, [printable(content).encode()], FILE, "", form, call.session)
    text = _confirmation(call, source, "indexed", _publish(call, label, [source]))
    return Reply(text, facts_of(source), handle=source.handle, passed_in=source.size)


def _confirmation(call: Call, source: Source, outcome: str, replaced: int) -> str:
    instead = f", in place of {count(replaced, 'source')} with that label" if replaced else ""
    return f"{headline(call.workspace, source, 300)} · {outcome}{instead}. Ask with ctx_search."


def _index_folder(call: Call, folder: Path, label: str, args: IndexArguments) -> Reply:
    workspace = call.workspace
    filters = Filters(
        args.include,
        args.exclude,
        args.extensions,
        args.max_depth,
        args.max_files,
        args.respect_gitignore,
        args.follow_symlinks,
        workspace.guard.objection_in(folder),
    )
    listing = walk(
        folder, repository_around(folder), workspace.project.base, filters, lambda: call.report("listing files")
    )
    intake = _store(call, listing.files)
    skipped = {**listing.skipped, "binary": intake.binary}
    skipped["unreadable"] = [path for path, _ in intake.unreadable]
    skipped = {reason: paths for reason, paths in skipped.items() if paths}
    kept = {source.id for source in intake.stored}
    dropped = [source for source in workspace.sources.labelled(label) if source.id not in kept]
    deleted = [old.id for old in dropped if old.kind == FILE and old.origin and not os.path.lexists(old.origin)]
    if not intake.stored and not deleted:
        raise BadInput(
            f"No text file to index in {workspace.display(folder)}. {_skips(call, skipped) or 'It is empty.'}"
        )
    removed = _publish(call, label, intake.stored)
    with workspace.sources.write() as writer:
        writer.retire(deleted)
    counts = {
        "added": len(intake.added),
        "changed": len(intake.changed),
        "unchanged": len(intake.unchanged),
        "removed": removed,
    }
    changes = ", ".join(f"{number:,} {change}" for change, number in counts.items() if number)
    total = sum(source.size for source in intake.stored)
    text = f'Indexed {count(len(intake.stored), "file")}, {byte_count(total)}, as "{one_line(label, 200)}": {changes}.'
    data = {"source": label, "files": len(intake.stored), "bytes": total, **counts}
    return Reply(
        f"{text} Ask with ctx_search.\n{_skips(call, skipped)}".rstrip(),
        {**data, "skipped": {reason: len(paths) for reason, paths in skipped.items()}},
        processed=[sum(source.size for source in intake.fresh)],
    )


def _skips(call: Call, skipped: Mapping[str, list[Path]]) -> str:
    reasons = [
        f"{len(paths):,} {reason} ({clip(call.workspace.display(paths[0]), 50)}{', …' * (len(paths) > 1)})"
        for reason, paths in skipped.items()
    ]
    return f"Skipped: {', '.join(reasons)}." if reasons else ""


def _store(call: Call, paths: list[Path]) -> Intake:
    workspace = call.workspace
    return store_files(
        workspace.sources, paths, call.session, lambda done: call.report("reading files", done, len(paths))
    )


def _publish(call: Call, label: str, sources: list[Source]) -> int:
    """Give the label to these sources alone, and index them. Returns how many others lost it."""
    workspace = call.workspace
    with workspace.sources.write() as writer:
        writer.label(label, sources)
        replaced = writer.keep_only(label, sources)
    total = sum(source.size for source in sources)
    workspace.index.catch_up(lambda done: call.report("indexing", done, total), [source.id for source in sources])
    return replaced


INDEX = Tool(
    "ctx_index",
    "Make a file, folder or text searchable with ctx_search, without reading it.",
    IndexArguments,
    index,
    "stores",
)
