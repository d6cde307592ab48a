"""The terms of a query. Each is words in quotes, so nothing that a user types is syntax."""

from collections.abc import Iterable
from itertools import pairwise

from ctxmode.base.errors import BadInput
from ctxmode.text.patterns import lazy
from ctxmode.text.words import key_words, spaced, split_identifier, symbol_names, words

# Each term is a pass over the index, and no question needs more.
MAX_TERMS = 100
MAX_QUERY_CHARS = 20_000
LITERAL = lazy(r"\w[-./_:]+\w|[a-z][A-Z]|\w(?:\+\+|#)")
"""Found in paths, versions and identifiers."""


def terms(query: str) -> list[str]:
    """Return the FTS5 terms of a query. Raise BadInput if there are too many."""
    if len(query) > MAX_QUERY_CHARS:
        limit = f"{MAX_TERMS} terms in {MAX_QUERY_CHARS:,} characters"
        raise BadInput(f"A query has {len(query):,} characters, and the limit is {limit}. Use its key words.")
    found = all_terms(query)
    if len(found) > MAX_TERMS:
        raise BadInput(f"A query has {len(found):,} terms, and the limit is {MAX_TERMS}. Use its key words.")
    return found


def all_terms(query: str) -> list[str]:
    """Return the FTS5 terms of a text: its key words, the parts of its identifiers, and its paths as phrases."""
    found: list[str] = []
    for word in key_words(query):
        characters = spaced(word).split()
        if len(characters) > 2:  # Unspaced text has no word breaks, so each pair of characters may be a word.
            found += map(phrase, pairwise(characters))
        else:
            found.append(phrase(characters))
        if len(parts := split_identifier(word)) > 1:
            found.append(phrase(parts))  # getUserById also finds get_user_by_id.
    found += [phrase(parts) for token in query.split() if LITERAL.search(token) and len(parts := words(token)) > 1]
    found += [phrase([name]) for name in symbol_names(query)]
    return list(dict.fromkeys(found))


def phrase(parts: Iterable[str]) -> str:
    """Return the FTS5 phrase for these words."""
    return '"' + spaced(" ".join(parts)).lower().strip() + '"'
