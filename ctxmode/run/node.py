"""JavaScript and TypeScript, with imports resolved as if the code were a file in the working directory."""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from ctxmode.base.programs import find_program
from ctxmode.run.job import CONTENT_VARIABLE, Job, Step
from ctxmode.text.patterns import lazy

# Models mix `require` with `import` and top-level `await`, so `require` is there in both kinds of module.
_PRELUDE = f"""
globalThis.require ??= require("node:module").createRequire(require("node:path").join(process.cwd(), "script.js"));
if (process.env.{CONTENT_VARIABLE}) {{
  globalThis.FILE_PATH = process.env.FILE_PATH;
  globalThis.FILE_CONTENT = require("node:fs").readFileSync(process.env.{CONTENT_VARIABLE}, "utf8");
}}
"""
_MODULE_SYNTAX = lazy(r"""(?:^|;)[ \t]*(?:import\s*[\w{*"']|export\s)|\bimport\.meta\b""", re.M)
# Strings and comments. A template with a placeholder may hold code, so it stays.
_QUOTED = lazy(r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`$]*`|//.*|/\*[\s\S]*?\*/""")
_RELATIVE = lazy(r"""["'`](?:\./|((?:\.\./)+))""")
STRIPS_TYPES_SINCE = (22, 7)


def javascript(job: Job, program: str) -> list[Step]:
    """Return the process that runs JavaScript."""
    if Path(program).stem != "node":
        return typescript(job, program)
    # Code on standard input resolves every import from the working directory. The code finds that input at its end.
    options = ["--input-type=module"] if _has_module_syntax(job.code) or _awaits_at_top(job.code) else []
    prelude = job.write("prelude.cjs", _PRELUDE)
    argv: list[str | Path] = [program, "--require", prelude, *options, "-"]
    return [Step(argv, stdin=job.write("script.js", job.code))]


def find_typescript(job: Job) -> str | None:
    """Return a program that can run TypeScript, or None."""
    if found := job.which("tsx") or job.which("bun"):
        return found
    # Asking its version runs it unconfined, so it must not be one that the project supplies.
    node = find_program("node")
    return node if node and "node_modules" not in node and _version(node) >= STRIPS_TYPES_SINCE else None


def typescript(job: Job, program: str) -> list[Step]:
    """Return the process that runs TypeScript."""
    runtime = Path(program).stem
    folder = _mirror(job).relative_to(job.scratch)
    prelude = job.write("prelude.cjs", _PRELUDE)
    if runtime == "bun":
        return [Step([program, "run", "--preload", prelude, job.write(f"{folder}/ctx-script.ts", job.code)])]
    # tsx turns `import` into `require`, which can load both kinds of module. Node itself only strips the types.
    is_module = _awaits_at_top(job.code) or "import.meta" in job.code
    options = []
    if runtime == "node":
        is_module = is_module or _has_module_syntax(job.code)
        options = ["--disable-warning=ExperimentalWarning"]
        if _version(program) < (26, 0):  # Later ones no longer have the option.
            options.append("--experimental-transform-types")
    script = job.write(f"{folder}/ctx-script.{'mts' if is_module else 'cts'}", job.code)
    return [Step([program, *options, "--require", prelude, script])]


def _has_module_syntax(code: str) -> bool:
    return bool(_MODULE_SYNTAX.search(_QUOTED.sub("''", code)))


def _awaits_at_top(code: str) -> bool:
    code = _QUOTED.sub("''", code)
    lines = [line for line in code.split("\n") if re.search(r"\bawait\b", line)]
    if "async" not in code:
        return bool(lines)
    return any(not line[0].isspace() and "async" not in line.partition("await")[0] for line in lines)


@cache
def _version(node: str) -> tuple[int, ...]:
    try:
        printed = subprocess.run([node, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()  # Then it cannot run TypeScript either, and the caller says so.
    return tuple(int(part) for part in re.findall(rb"\d+", printed)[:2])


def _mirror(job: Job) -> Path:
    """Make a scratch folder that looks like the working directory, as far up as the code's relative imports reach."""
    environment = job.environment
    if environment.node_modules:
        _link(job.scratch / "node_modules", environment.node_modules)
    ups = [len(found) // 3 for found in _RELATIVE.findall(job.code)]
    mirror = job.scratch / "project"
    mirror.mkdir()
    if not ups:
        return mirror
    chain = [environment.cwd, *environment.cwd.parents][: max(ups) + 1][::-1]
    for real, inner in zip(chain, [*chain[1:], None], strict=True):
        for entry in real.iterdir():
            # The script is written next to these links, and must never be written through one.
            if entry != inner and not entry.name.startswith("ctx-script."):
                _link(mirror / entry.name, entry)
        if inner:
            mirror /= inner.name
            mirror.mkdir()
    return mirror


def _link(link: Path, target: Path) -> None:
    if sys.platform == "win32":  # Symbolic links need a privilege there. Junctions and copies do not.
        import _winapi

        if target.is_dir():
            _winapi.CreateJunction(str(target), str(link))
        elif target.suffix.endswith(("js", "ts", "sx", "json")):
            shutil.copyfile(target, link)
    else:
        link.symlink_to(target)
