"""The entry point. Nothing is imported until the command is known to need it."""

import gc
import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        gc.disable()  # The process is over in milliseconds, and so is not tidied up either.
        from ctxmode.hooks.entry import run

        run(sys.argv[2:])
        os._exit(0)
    from ctxmode.cli.commands import app

    app()


if __name__ == "__main__":
    main()
