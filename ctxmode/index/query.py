"""From what a user types to FTS5 queries. Only words reach FTS5, always in quotes, so nothing typed is syntax."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches
from itertools import pairwise

from ctxmode.errors import BadInput
from ctxmode.index.fts import Index, Scope
from ctxmode.text.words import key_words, spaced, split_identifier, symbol_names, words

# Each term is a pass over the index, and no question needs more.
MAX_TERMS = 100
MAX_REPAIRS = 5
MIN_REPAIRED_LETTERS = 4
MAX_LONGER_WORDS = 8
# How alike two words must be to be taken for each other, and to be suggested.
CORRECTED, SUGGESTED = 0.8, 0.65

_LITERAL = re.compile(r"\w[-./_:]+\w|[a-z][A-Z]|\w(?:\+\+|#)")


@dataclass
class Query:
    terms: list[str]
    """FTS5 queries, of which a chunk may match any."""
    pairs: list[str]
    """FTS5 queries for neighbouring words that stand close together in the text too."""
    literals: list[str]
    """Paths, versions and identifiers, which count for most where they stand exactly as typed."""
    words: list[str]
    remarks: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)


def terms(query: str) -> list[str]:
    found: list[str] = []
    for word in key_words(query):
        characters = spaced(word).split()
        if len(characters) > 2:  # Unspaced text has no word breaks, so each pair of characters may be a word.
            found += map(_phrase, pairwise(characters))
        else:
            found.append(_phrase(characters))
        if len(parts := split_identifier(word)) > 1:
            found.append(_phrase(parts))  # getUserById also finds get_user_by_id.
    found += [_phrase(parts) for token in query.split() if _LITERAL.search(token) and len(parts := words(token)) > 1]
    found += [_phrase([name]) for name in symbol_names(query)]
    distinct = list(dict.fromkeys(found))
    if len(distinct) > MAX_TERMS:
        raise BadInput(f"A query has {len(distinct):,} terms, and the limit is {MAX_TERMS}. Use its key words.")
    return distinct


def understand(text: str, index: Index, scope: Scope) -> Query:
    """A word that is nowhere in the index is taken as a part of longer words, or else as a slip of the fingers."""
    keys = key_words(text)
    tokens = (token.strip("\"'`()[]{}<>,;:?!.") for token in text.split())
    query = Query(
        terms(text),
        [f"NEAR({_phrase([a])} {_phrase([b])}, 2)" for a, b in pairwise(keys)],
        [token.lower() for token in tokens if _LITERAL.search(token)],
        [word.lower() for word in keys],
    )
    unknown = (
        word
        for word in keys
        if len(word) >= MIN_REPAIRED_LETTERS
        and spaced(word) == word
        and not index.has_match(f"{_phrase([word])} OR {_phrase(split_identifier(word))}", scope)
    )
    for word, _ in zip(unknown, range(MAX_REPAIRS), strict=False):
        _repair(query, word.lower(), index, scope)
    return query


def _repair(query: Query, word: str, index: Index, scope: Scope) -> None:
    def present(candidates: Iterable[str], limit: int) -> list[str]:
        found = (candidate for candidate in candidates if index.has_match(_phrase([candidate]), scope))
        return [candidate for candidate, _ in zip(found, range(limit), strict=False)]

    if not word.isalpha() and index.has_match(f"{_phrase([word])}*", scope):  # The start of a hash or an id.
        query.terms.append(f"{_phrase([word])}*")
        return
    longer = present(index.words_holding([word], len(word) + 1, 40)[:100], MAX_LONGER_WORDS)
    third = max(len(word) // 3, 2)
    pieces = [word[:third], word[third:-third] or word[1:3], word[-third:]]
    near = present(get_close_matches(word, index.words_holding(pieces, len(word) - 2, len(word) + 2), 10, SUGGESTED), 3)
    # Two letters swapped in a short word cost more likeness than any other slip.
    slips = [
        other
        for other in near
        if SequenceMatcher(None, word, other).ratio() >= CORRECTED or sorted(other) == sorted(word)
    ]
    if longer:
        query.terms.append("(" + " OR ".join(_phrase([other]) for other in longer) + ")")
        query.remarks.append(f'"{word}" is taken as part of {", ".join(longer[:3])}')
    elif slips:
        query.terms.append(_phrase(slips[:1]))
        query.remarks.append(f'"{word}" is corrected to "{slips[0]}"')
    else:
        query.suggestions += near


def _phrase(parts: Iterable[str]) -> str:
    return '"' + spaced(" ".join(parts)).lower().strip() + '"'
