"""The entry point. Nothing is imported until the command is known to need it."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from ctxmode.hooks.entry import run

        run(sys.argv[2:])
        return
    from ctxmode.cli.commands import app

    app()


if __name__ == "__main__":
    main()
