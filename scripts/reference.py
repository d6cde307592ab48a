"""Write docs/reference.md from the declarations of the tools, commands and settings. A test keeps it current."""

import enum
import typing
from pathlib import Path

import typer.main

from ctxmode.base.settings import SETTINGS
from ctxmode.cli.commands import app
from ctxmode.server.prompts import PROMPTS
from ctxmode.tools.catalog import TOOLSETS

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"
INTRO = """# Reference

<!-- Written by scripts/reference.py. Change the declarations, then run it. -->

This page lists every name that you can use, to look one up. For example, the entry for `ctx_get` shows that
`{"handle": "r7", "lines": "-40"}` gives the last 40 lines of a run, as does `ctx get r7 --lines -40` in a shell.

These tools, prompts, commands, settings and variables are ctxmode's public surface, and keep working in later releases.
The Python modules are internal. The wording of replies is written for a model and may change: scripts use `--json`.

## Tools

Times are in milliseconds. A list may be sent as a JSON string or as its one item, and a number as a string.
`budget` is from 200 to 1,000,000 bytes. Arguments marked * are required.
"""
EFFECTS = {"reads": "Read-only.", "stores": "Changes only ctxmode's own store.", "destroys": "Marked destructive."}
SETTINGS_INTRO = """## Settings

TOML, in `config.toml` in `CTXMODE_HOME`, overlaid by `.ctxmode.toml` in the project, which can only tighten
the sandbox. An unknown key or a bad value is ignored, named on stderr, and fails `ctx doctor`. One that may have lost a
restriction stops code from running. A server reads its settings when it starts.
"""
VARIABLES = {
    "CTXMODE_HOME": "The folder for settings and data. Default: `~/.ctxmode`.",
    "CTXMODE_PROJECT": "The project root. Default: the host's workspace, else the repository around the working "
    "directory, else that directory.",
    "CTXMODE_SANDBOX": "Sets `sandbox.profile`, over the user's file.",
    "CTXMODE_STORE": "As `--store`, without showing a password in the list of processes.",
    "CTXMODE_HEADER_NAME": "An HTTP header for `ctx proxy --url`, with `_` for each `-` in its name.",
    "MEMORY_FILE_PATH": "A JSON Lines file to keep the graph in.",
    "AZURE_STORAGE_CONNECTION_STRING": "Keeps the `users` toolset in Azure Table Storage.",
    "NO_COLOR": "No colour on a terminal.",
}


def table(header, rows):
    if not rows:
        return ""
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def type_of(schema):
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {type_of(schema['items'])}"
    return "`{" + ", ".join(schema["properties"]) + "}`" if "properties" in schema else schema["type"]


def tool_section(tool):
    schema = tool.schema()
    rows = [
        [f"`{name}`" + "*" * (name in schema.get("required", ())), type_of(part), field.title]
        for (name, part), field in zip(schema["properties"].items(), tool.arguments.model_fields.values(), strict=True)
    ]
    return f"### `{tool.name}`\n\n{tool.description} {EFFECTS[tool.effect]}\n\n" + table(
        ["Argument", "Type", "Meaning"], rows
    )


def command_sections(path, command):
    if hasattr(command, "commands"):
        return [part for name, inner in command.commands.items() for part in command_sections(f"{path} {name}", inner)]
    rows = []
    for param in (param for param in command.params if not param.hidden):
        is_option = param.param_type_name == "option"
        names = [*param.opts, *param.secondary_opts] if is_option else [param.name.upper()]
        kinds = typing.get_args(param.type_descriptor.annotation) or [param.type_descriptor.annotation]
        choices = [member.value for kind in kinds if isinstance(kind, enum.EnumType) for member in kind]
        listed = f" One of: {', '.join(choices)}." * bool(choices)
        rows.append([", ".join(f"`{name}`" for name in names), param.help + listed])
    return [f"### `{path}`\n\n{command.help}\n\n" + table(["Argument", "Meaning"], rows)]


def render():
    parts = [
        INTRO,
        *(tool_section(tool) for tools in TOOLSETS.values() for tool in tools),
        "## Prompts\n",
        table(
            ["Prompt", "Arguments", "Job"],
            [
                [f"`{name}`", ", ".join(f"`{arg.name}`" + "*" * arg.required for arg in row.arguments), row.description]
                for name, row in PROMPTS.items()
            ],
        ),
        "## Commands\n\n`ctxmode` is a second name for `ctx`. `ctx --version` prints the version, and "
        "`ctx --install-completion` sets up\nshell completion. A call that cannot be carried out exits with 1, "
        'and with `--json` prints `{"error": …}`.\n',
        *command_sections("ctx", typer.main.get_command(app)),
        SETTINGS_INTRO,
        table(["Key", "Value", "Meaning"], [[f"`{key}`", row.expects, row.meaning] for key, row in SETTINGS.items()]),
        "## Variables\n",
        table(["Name", "Meaning"], [[f"`{name}`", meaning] for name, meaning in VARIABLES.items()]),
    ]
    return "\n".join(part.rstrip("\n") + "\n" for part in parts)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
