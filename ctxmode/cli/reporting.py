"""The views of the statistics that only the command line has: bars, and a page."""

from dataclasses import replace
from pathlib import Path

from ctxmode.base.project import home, make_folder
from ctxmode.cli.terminal import fail, perform, say, workspace
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.stats import page, plain
from ctxmode.stats.report import PAGE_NAME
from ctxmode.text.decode import printable
from ctxmode.tools.stats import STATS, StatsArguments, gather
from ctxmode.tools.tool import MAX_BUDGET


def show(scope: str, as_json: bool) -> None:
    tool = STATS if as_json else replace(STATS, function=_with_bars, usual_budget=MAX_BUDGET)
    perform(tool, {"scope": scope}, as_json)


def write_page(scope: str, file: Path | None, as_json: bool) -> None:
    with workspace(as_json) as opened:
        report = gather(Call(opened), scope)
        path = (file or home() / PAGE_NAME).absolute()
        try:
            if not file:
                make_folder(path.parent)
            path.write_bytes(printable(page.render(report)).encode())
        except OSError as error:
            fail(f"Cannot write {path}: {error.strerror}. Give another file after --html.", as_json)
    say(str(path), {**report.data(), "path": str(path)}, as_json)


def _with_bars(call: Call, args: StatsArguments) -> Reply:
    return Reply(plain.render(gather(call, args.scope), with_bars=True))
