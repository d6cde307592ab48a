"""The entry point. Nothing is imported until the command is known to need it."""


def main() -> None:
    from ctxmode.cli.commands import app

    app()


if __name__ == "__main__":
    main()
