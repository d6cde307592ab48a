"""What every FTS5 table here shares: the tokenizer, and a way to ask it which terms a text holds."""

import re
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing

from ctxmode.text.words import searchable

TOKENIZER = "porter unicode61 remove_diacritics 2"
FEW_TEXTS = 200
_SCRATCH_TABLE = f"CREATE VIRTUAL TABLE units USING fts5 (body, content='', columnsize=0, tokenize='{TOKENIZER}')"


def terms_in(texts: Collection[str], wanted: Sequence[str]) -> dict[str, set[int]]:
    """Return, for each text, the positions in `wanted` of the terms that it holds.

    A scratch FTS5 table decides, so that stemming is that of the index.
    """
    found: dict[str, set[int]] = {text: set() for text in texts}
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(_SCRATCH_TABLE)
        distinct = _worth_a_look(list(found), wanted) if len(found) > FEW_TEXTS else list(found)
        scratch.executemany("INSERT INTO units (rowid, body) VALUES (?, ?)", enumerate(map(searchable, distinct)))
        for number, term in enumerate(wanted):
            for (row,) in scratch.execute("SELECT rowid FROM units WHERE units MATCH ?", (term,)):
                found[distinct[row]].add(number)
    return found


def word_starts(text: str) -> set[str]:
    """Return, for each word of the text, what all of its forms start with: its stem, less an ending made for it."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(_SCRATCH_TABLE)
        scratch.execute("INSERT INTO units (rowid, body) VALUES (1, ?)", (text,))
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (units, row)")
        stems = [stem for (stem,) in scratch.execute("SELECT term FROM stems").fetchall()]
    return {re.sub(r"(?<=.)(?:i|l?e|(?<=b)l)$|plusplus|(?<=^[cf])sharp", "", stem) for stem in stems}


def _worth_a_look(texts: list[str], wanted: Sequence[str]) -> list[str]:
    """Return the texts that may hold a term."""
    starts = word_starts(" ".join(re.findall(r'"(.*?)"', " ".join(wanted))))
    has_one = re.compile("|".join(map(re.escape, starts))).search
    return [text for text in texts if not text.isascii() or has_one(text.lower())]
