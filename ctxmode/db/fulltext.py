"""What every FTS5 table here shares: the tokenizer, and a way to ask it which terms a text holds."""

import re
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing

from ctxmode.text.words import searchable

TOKENIZER = "porter unicode61 remove_diacritics 2"
FEW_TEXTS = 200


def terms_in(texts: Collection[str], wanted: Sequence[str]) -> dict[str, set[int]]:
    """Return, for each text, the positions in `wanted` of the terms that it holds.

    A scratch FTS5 table decides, so that stemming is that of the index.
    """
    found: dict[str, set[int]] = {text: set() for text in texts}
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(
            f"CREATE VIRTUAL TABLE units USING fts5 (body, content='', columnsize=0, tokenize='{TOKENIZER}')"
        )
        distinct = _worth_a_look(scratch, list(found), wanted) if len(found) > FEW_TEXTS else list(found)
        scratch.executemany("INSERT INTO units (rowid, body) VALUES (?, ?)", enumerate(map(searchable, distinct)))
        for number, term in enumerate(wanted):
            for (row,) in scratch.execute("SELECT rowid FROM units WHERE units MATCH ?", (term,)):
                found[distinct[row]].add(number)
    return found


def _worth_a_look(scratch: sqlite3.Connection, texts: list[str], wanted: Sequence[str]) -> list[str]:
    """Return the texts that may hold a term. A word starts with its stem, but for an ending that the stemmer made."""
    scratch.execute(
        "INSERT INTO units (rowid, body) VALUES (-1, ?)", (" ".join(re.findall(r'"(.*?)"', " ".join(wanted))),)
    )
    scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (units, row)")
    stems = [stem for (stem,) in scratch.execute("SELECT term FROM stems").fetchall()]
    scratch.execute("INSERT INTO units (units) VALUES ('delete-all')")
    starts = {re.sub(r"(?<=.)(?:i|l?e|(?<=b)l)$|plusplus|(?<=^[cf])sharp", "", stem) for stem in stems}
    has_one = re.compile("|".join(map(re.escape, starts))).search
    return [text for text in texts if not text.isascii() or has_one(text.lower())]
