"""Write tests/surface.txt: every name that users and their scripts rely on. A test fails when it changes."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import typer.main

from ctxmode.base.settings import SETTINGS, Settings
from ctxmode.cli.commands import app
from ctxmode.server.prompts import PROMPTS
from ctxmode.server.resources import RESOURCES
from ctxmode.server.routes import Routes
from ctxmode.tools.catalog import TOOLSETS

ROOT = Path(__file__).resolve().parent.parent
FILE = ROOT / "tests" / "surface.txt"
HEADER = "# The public surface. * is required. After a change that is meant: .venv/bin/python scripts/surface.py"


def type_of(schema):
    if "enum" in schema:
        return "|".join(schema["enum"])
    if "items" in schema:
        return f"[{type_of(schema['items'])}]"
    return "{" + ", ".join(fields(schema)) + "}" if "properties" in schema else schema["type"]


def fields(schema):
    required = schema.get("required", ())
    return [f"{name}{'*' * (name in required)}: {type_of(part)}" for name, part in schema["properties"].items()]


def commands(path, command):
    yield f"command {path}"
    for param in (param for param in command.params if not param.hidden):
        names = [*param.opts, *param.secondary_opts] if param.param_type_name == "option" else [param.name.upper()]
        yield f"  {' '.join(names)}{'*' * param.required}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{path} {name}", inner)


def variables():
    """Those that the reference lists. One that the code no longer names drops out."""
    code = "".join(file.read_text("utf-8") for file in (ROOT / "ctxmode").rglob("*.py"))
    return [name for name in runpy.run_path(str(ROOT / "scripts/reference.py"))["VARIABLES"] if f'"{name}"' in code]


def lines():
    yield HEADER
    for toolset, tools in TOOLSETS.items():
        for tool in tools:
            yield f"tool {tool.name} ({toolset}, {tool.effect})"
            yield from (f"  {field}" for field in fields(tool.schema()))
    yield from (f"resource {one.uri} ({one.toolset}, {one.mime_type})" for one in RESOURCES)
    for name, prompt in PROMPTS.items():
        yield f"prompt {name}"
        yield from (f"  {argument.name}{'*' * argument.required}" for argument in prompt.arguments)
    yield from commands("ctx", typer.main.get_command(app))
    yield from (f"setting {key}: {row.expects}" for key, row in SETTINGS.items())
    yield from (f"variable {name}" for name in variables())
    unopened = SimpleNamespace(session=SimpleNamespace(stores=SimpleNamespace(settings=Settings())))
    for route in Routes(list(TOOLSETS)[1:], unopened).app().routes:
        yield f"route {route.path} {' '.join(sorted(route.methods or ['ANY']))}"


def render():
    return "".join(f"{line}\n" for line in lines())


if __name__ == "__main__":
    FILE.write_text(render(), encoding="utf-8")
