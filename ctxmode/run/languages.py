"""How code in each language becomes processes. A new language is one function and one row of LANGUAGES.

Whatever is added to the code leaves its line numbers as the model wrote them. No path or file content is ever pasted
into code: both travel in the environment.
"""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

from ctxmode.base.errors import MissingRuntime
from ctxmode.run import node
from ctxmode.run.job import CONTENT_VARIABLE, Job, Step
from ctxmode.run.shells import POWERSHELL_ENDING, POWERSHELL_LAUNCHER, find_shell, is_powershell

EXE = ".exe" if os.name == "nt" else ""

# Runs as `python -c`, so that the working directory can be imported from. Its own frame is kept out of tracebacks.
_PYTHON_LAUNCHER = f"""
def launch():
    import os, sys
    scope = globals()
    del scope["launch"], sys.argv[0]
    scope["__file__"] = script = sys.argv[0]
    if "{CONTENT_VARIABLE}" in os.environ:
        scope["FILE_PATH"] = os.environ["FILE_PATH"]
        with open(os.environ["{CONTENT_VARIABLE}"], encoding="utf-8") as file:
            scope["FILE_CONTENT"] = file.read()
    try:
        with open(script, "rb") as file:
            exec(compile(file.read(), script, "exec"), scope)
    except Exception as error:
        sys.excepthook(type(error), error.with_traceback(error.__traceback__.tb_next), error.__traceback__)
        sys.exit(1)
launch()
"""

_CSHARP_PROJECT = """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
<OutputType>Exe</OutputType><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
<ImplicitUsings>enable</ImplicitUsings><UseAppHost>false</UseAppHost><UseSharedCompilation>false</UseSharedCompilation>
<InvariantGlobalization>true</InvariantGlobalization><WarningLevel>0</WarningLevel>
</PropertyGroup></Project>"""


def _shell(job: Job, program: str) -> list[Step]:
    if is_powershell(program):
        prelude = f"$FILE_PATH = $env:FILE_PATH; $FILE_CONTENT = [IO.File]::ReadAllText($env:{CONTENT_VARIABLE}); "
        script = job.write("script.ps1", f"\ufeff{job.if_has_file(prelude)}{job.code}{POWERSHELL_ENDING}")
        launcher = job.write("launch.ps1", POWERSHELL_LAUNCHER)
        return [
            Step([program, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", launcher, script])
        ]
    prelude = f'FILE_CONTENT=$(cat "${CONTENT_VARIABLE}"); '
    return [Step([program, job.write("script.sh", job.if_has_file(prelude) + job.code)])]


def _python(job: Job, program: str) -> list[Step]:
    return [Step([program, "-c", _PYTHON_LAUNCHER, job.write("script.py", job.code)])]


def _ruby(job: Job, program: str) -> list[Step]:
    file = f'FILE_PATH = ENV["FILE_PATH"]; FILE_CONTENT = File.read(ENV["{CONTENT_VARIABLE}"], encoding: "UTF-8")'
    prelude = job.write("prelude.rb", "$stdout.sync = true; " + job.if_has_file(file))
    return [Step([program, "-r", prelude, job.write("script.rb", job.code)])]


def _perl(job: Job, program: str) -> list[Step]:
    file = (
        "our $FILE_PATH = $ENV{FILE_PATH}; "
        f"our $FILE_CONTENT = do {{ local $/; open my $file, '<', $ENV{{{CONTENT_VARIABLE}}} or die $!; <$file> }};"
    )
    return [Step([program, job.write("script.pl", f"$| = 1; {job.if_has_file(file)}\n#line 1\n{job.code}")])]


def _php(job: Job, program: str) -> list[Step]:
    file = (
        "define('FILE_PATH', $FILE_PATH = getenv('FILE_PATH')); "
        f"define('FILE_CONTENT', $FILE_CONTENT = file_get_contents(getenv('{CONTENT_VARIABLE}')));"
    )
    prelude = job.write("prelude.php", "<?php " + job.if_has_file(file))
    script = job.write("script.php", job.code if re.match(r"\s*(#!.*\s*)?<\?", job.code) else f"<?php {job.code}")
    return [Step([program, "-d", f"auto_prepend_file='{prelude}'", "-d", "memory_limit=-1", script])]


def _r(job: Job, program: str) -> list[Step]:
    file = (
        'FILE_PATH <- Sys.getenv("FILE_PATH"); '
        f'FILE_CONTENT <- local({{ file <- Sys.getenv("{CONTENT_VARIABLE}"); '
        'text <- rawToChar(readBin(file, "raw", file.size(file))); Encoding(text) <- "UTF-8"; text }); '
    )
    return [Step([program, job.write("script.R", job.if_has_file(file) + job.code)])]


def _elixir(job: Job, program: str) -> list[Step]:
    # A name with a capital is a module in Elixir, so these two are in lower case.
    file = (
        'file_path = System.get_env("FILE_PATH"); '
        f'file_content = File.read!(System.get_env("{CONTENT_VARIABLE}")); _ = {{file_path, file_content}}; '
    )
    return [Step([program, job.write("script.exs", job.if_has_file(file) + job.code)])]


def _go(job: Job, program: str) -> list[Step]:
    code = job.code
    if not re.search(r"^\s*package \w", code, re.M):
        if not re.search(r"^\s*func main\(", code, re.M):
            imports = re.match(r'(?:\s*import\s*(?:\([^)]*\)|[\w.]*\s*"[^"]*");?)*', code)
            assert imports
            opening = imports[0].rstrip(";") + ";" if imports[0] else ""
            code = f"{opening} func main() {{ {code[imports.end() :]}\n}}"
        if "fmt." in code and '"fmt"' not in code:
            code = f'import "fmt"; {code}'
        code = f"package main; {code}"
    files = [job.write("main.go", code)]
    if job.has_file:
        content = f'func() string {{ data, _ := os.ReadFile(os.Getenv("{CONTENT_VARIABLE}")); return string(data) }}()'
        prelude = f'package main; import "os"; var FILE_PATH = os.Getenv("FILE_PATH"); var FILE_CONTENT = {content}'
        files.append(job.write("prelude.go", prelude))
    # Not `go run`, which turns every exit code into 1.
    binary = job.scratch / f"main{EXE}"
    return [Step([program, "build", "-o", binary, *files]), Step([binary])]


def _rust(job: Job, program: str) -> list[Step]:
    code = job.code if re.search(r"\bfn\s+main\s*\(", job.code) else f"fn main() {{ {job.code}\n}}"
    file = (
        '\nstatic FILE_PATH: &str = env!("FILE_PATH");'
        f'\nstatic FILE_CONTENT: &str = include_str!(env!("{CONTENT_VARIABLE}"));'
    )
    script, binary = job.write("main.rs", code + job.if_has_file(file)), job.scratch / f"main{EXE}"
    return [Step([program, "--edition", "2021", "-A", "warnings", "-o", binary, script]), Step([binary])]


def _csharp(job: Job, program: str) -> list[Step]:
    job.write("Program.cs", job.code)
    if job.has_file:
        job.write(
            "Prelude.cs",
            "global using static CtxFile; static class CtxFile {"
            ' public static string FILE_PATH = Environment.GetEnvironmentVariable("FILE_PATH");'
            " public static string FILE_CONTENT ="
            f' File.ReadAllText(Environment.GetEnvironmentVariable("{CONTENT_VARIABLE}")); }}',
        )
    quiet = ("NOLOGO", "CLI_TELEMETRY_OPTOUT", "SKIP_WORKLOAD_INTEGRITY_CHECK")
    job.environment.variables.update({f"DOTNET_{name}": "1" for name in quiet}, MSBUILDDISABLENODEREUSE="1")
    return [Step([program, "run", "--project", job.write("script.csproj", _CSHARP_PROJECT)])]


def _find_shell(job: Job) -> str | None:
    return find_shell(job.environment.variables["PATH"])


def _find_python(job: Job) -> str:
    # On Windows, python3 may be a shortcut to the Store.
    found = job.which("python") if os.name == "nt" or job.environment.venv else job.which("python3")
    return found if found and "WindowsApps" not in found else sys.executable


def _on_path(*programs: str) -> Callable[[Job], str | None]:
    return lambda job: next(filter(None, map(job.which, programs)), None)


@dataclass(frozen=True, slots=True)
class Language:
    """How to find a language's program, and how to run code with it."""

    find: Callable[[Job], str | None]
    prepare: Callable[[Job, str], list[Step]]
    needs: str
    probe: str
    """Code that prints 42, for `ctx doctor`."""
    signs: str = ""
    """The names of files that show a project to use it."""


LANGUAGES = {
    "shell": Language(_find_shell, _shell, "bash or sh (on Windows, Git Bash or PowerShell)", "echo $((6 * 7))"),
    "python": Language(_find_python, _python, "python3", "print(6 * 7)"),
    "javascript": Language(
        _on_path("node", "bun"), node.javascript, "node or bun", "console.log(6 * 7)", "package.json *.js"
    ),
    "typescript": Language(
        node.find_typescript,
        node.typescript,
        "tsx, bun, or node 22.7 or later",
        "const answer: number = 6 * 7; console.log(String(answer))",
        "tsconfig.json *.ts",
    ),
    "ruby": Language(_on_path("ruby"), _ruby, "ruby", "puts 6 * 7", "Gemfile *.rb"),
    "go": Language(_on_path("go"), _go, "go", "fmt.Println(6 * 7)", "go.mod *.go"),
    "rust": Language(_on_path("rustc"), _rust, "rustc", 'println!("{}", 6 * 7);', "Cargo.toml *.rs"),
    "php": Language(_on_path("php"), _php, "php", "echo 6 * 7;", "composer.json *.php"),
    "perl": Language(_on_path("perl"), _perl, "perl", "print 6 * 7", "*.pl *.pm"),
    "r": Language(_on_path("Rscript"), _r, "Rscript", "cat(6 * 7)", "*.R *.Rproj"),
    "elixir": Language(_on_path("elixir"), _elixir, "elixir", "IO.puts(6 * 7)", "mix.exs *.ex"),
    "csharp": Language(
        _on_path("dotnet"), _csharp, "dotnet (the .NET SDK)", "Console.WriteLine(6 * 7);", "*.csproj *.sln *.cs"
    ),
}


def steps(language: str, job: Job) -> list[Step]:
    """Return the processes that run the job. Raise MissingRuntime if the language is not installed."""
    row = LANGUAGES[language]
    program = row.find(job)
    if not program:
        raise MissingRuntime(f"Cannot run {language}: {row.needs} is not on PATH. Install it, or use another language.")
    return row.prepare(job, program)
