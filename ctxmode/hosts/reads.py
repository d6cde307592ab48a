"""Take the lines out of a host's file read. Every read passes here, so this imports nothing."""

RANGE_ARGUMENTS = ("offset", "limit", "view_range")


class Read:
    """Lines of one file, as the host is about to give them to its model."""

    def __init__(self, path: str, first_line: int, text: str, arguments: dict[str, object]) -> None:
        self.path = path
        self.first_line = first_line
        self.text = text
        self.lines = text.split("\n")
        self.range = [arguments.get(name) for name in RANGE_ARGUMENTS]
        """As the model gave it."""

    @property
    def is_whole(self) -> bool:
        """True if the model asked for the file, and not for a part of it."""
        return not any(self.range) and self.first_line == 1


def read_in(arguments: object, response: object) -> Read | None:
    """Return the read in a result of Claude Code or Copilot CLI. None for an image, an error and the like."""
    if not isinstance(arguments, dict) or not isinstance(response, dict):
        return None
    path = arguments.get("file_path") or arguments.get("path")
    if isinstance(file := response.get("file"), dict):
        first_line, text = file.get("startLine"), file.get("content")
    else:
        span = arguments.get("view_range")
        first_line, text = span[0] if isinstance(span, list) and span else 1, response.get("text_result_for_llm")
    if isinstance(path, str) and isinstance(first_line, int) and first_line > 0 and isinstance(text, str):
        return Read(path, first_line, text, arguments)
    return None
