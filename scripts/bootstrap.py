"""Make or update .venv from a lock file: bootstrap.py run|dev.

It prints to stderr only, because stdout may be an MCP connection. Any python3 can parse it, to be told it is too old.
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST = (3, 11)


def works(*command):
    try:
        return (
            subprocess.call(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            == 0
        )
    except OSError:
        return False


def must(*command):
    if subprocess.call([str(part) for part in command], stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit("ctxmode: set-up failed with the error above. Fix that, then run the same command again.")


def use_a_recent_python():
    if sys.version_info >= OLDEST:
        return
    for minor in range(OLDEST[1], OLDEST[1] + 10):
        name = f"python3.{minor}"
        if works(name, "-c", ""):
            sys.exit(subprocess.call([name, *sys.argv]))
    sys.exit(f"ctxmode needs Python 3.11 or later, and python3 is {sys.version.split()[0]}. Install a newer one.")


def installer():
    """The command that installs into .venv. Debian's python3 comes without ensurepip, so pip may be elsewhere."""
    if not works(str(PYTHON), "-c", ""):
        must(sys.executable, "-m", "venv", "--without-pip", VENV)
    options = ["install", "--quiet", "--disable-pip-version-check"]
    if works(str(PYTHON), "-c", "import pip") or works(str(PYTHON), "-m", "ensurepip"):
        return [PYTHON, "-m", "pip", *options]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", PYTHON, *options]
    if shutil.which("uv"):
        return ["uv", "pip", "install", "--quiet", "--python", PYTHON]
    sys.exit("ctxmode: this Python has neither ensurepip nor pip. On Debian or Ubuntu: sudo apt install python3-venv")


def main(group):
    lock = ROOT / "scripts" / f"{group}.lock"
    wanted = hashlib.sha256(lock.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"{group}.stamp"

    def current():
        return PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted

    if current():
        return
    use_a_recent_python()
    VENV.mkdir(exist_ok=True)
    with (VENV / "setup.lock").open("w") as turn:
        if os.name != "nt":
            import fcntl

            fcntl.flock(turn, fcntl.LOCK_EX)  # Two editor windows may start the server at once.
        if current():
            return
        print(f"ctxmode: installing into {VENV} (first use only)", file=sys.stderr)
        install = installer()
        must(*install, "--require-hashes", "--no-deps", "-r", lock)
        must(*install, "--no-deps", "--no-build-isolation", "-e", ROOT)
        must(PYTHON, "-m", "compileall", "-q", ROOT / "ctxmode", ROOT / "sandbox")  # A hook has no time to compile.
        stamp.write_text(wanted)


if __name__ == "__main__":
    main(sys.argv[1])
