"""Write the call that gets what a reply left out, in the form that its reader can use."""

import shlex


class Hints:
    """Hints for a model, which calls tools."""

    search = "ctx_search"

    def get(self, handle: str, **arguments: object) -> str:
        """Write a call of ctx_get. Arguments that are None are left out."""
        given = [f'{name} "{value}"' for name, value in arguments.items() if value is not None]
        return " ".join(filter(None, ["ctx_get", handle, *given]))

    def next_page(self, handle: str, lines: str, **kept: object) -> str:
        """Write the call for more lines of a selection whose other arguments stay as they were."""
        same = " and ".join(name for name, value in kept.items() if value is not None)
        return self.get(handle, lines=lines) + (f", same {same}" if same else "")

    def pick(self, lead: str, handle: str, *arguments: str) -> str:
        """Write a sentence that starts with `lead`, and says with which arguments to read a source."""
        return f"{lead}: ctx_get {handle} with {' or '.join(arguments)}"


class CommandHints(Hints):
    """Hints for the command line. Each line ends in a command that can be pasted."""

    search = "ctx search"

    def get(self, handle: str, **arguments: object) -> str:
        """Write the command `ctx get`."""
        given = [word for name, value in arguments.items() if value is not None for word in (f"--{name}", str(value))]
        return shlex.join(["ctx", "get", *filter(None, [handle]), *given])

    def next_page(self, handle: str, lines: str, **kept: object) -> str:
        """Write the whole command for more lines."""
        return self.get(handle, **kept, lines=lines)

    def pick(self, lead: str, handle: str, *arguments: str) -> str:
        """Name the options first, so that the command comes last."""
        return f"{lead} (pick with {' or '.join(f'--{name}' for name in arguments)}): ctx get {handle}"


TOOL_HINTS, COMMAND_HINTS = Hints(), CommandHints()
