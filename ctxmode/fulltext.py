"""What every FTS5 table here shares: the tokenizer, and a way to ask it which terms a text holds."""

import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing

from ctxmode.text.words import searchable

TOKENIZER = "porter unicode61 remove_diacritics 2"


def terms_in(texts: Collection[str], wanted: Sequence[str]) -> dict[str, set[int]]:
    """Which terms each text holds. A scratch FTS5 table decides, so that stemming is exactly that of the index."""
    found: dict[str, set[int]] = {text: set() for text in texts}
    distinct = list(found)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(
            f"CREATE VIRTUAL TABLE units USING fts5 (body, content='', columnsize=0, tokenize='{TOKENIZER}')"
        )
        scratch.executemany("INSERT INTO units (rowid, body) VALUES (?, ?)", enumerate(map(searchable, distinct)))
        for number, term in enumerate(wanted):
            for (row,) in scratch.execute("SELECT rowid FROM units WHERE units MATCH ?", (term,)):
                found[distinct[row]].add(number)
    return found
