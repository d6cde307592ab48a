"""From what a user types to FTS5 queries. Only words reach FTS5, always in quotes, so nothing typed is syntax."""

from ctxmode.errors import BadInput
from ctxmode.text.words import key_words, spaced, split_identifier, words

# Each term is a pass over the index, and no question needs more.
MAX_TERMS = 100


def terms(query: str) -> list[str]:
    """One FTS5 query for each thing that the text asks for. A chunk may match any of them."""
    found = []
    for word in key_words(query):
        characters = spaced(word).split()
        if len(characters) > 2:  # Unspaced text has no word breaks, so each pair of characters may be a word.
            found += [_phrase(characters[index : index + 2]) for index in range(len(characters) - 1)]
        else:
            found.append(_phrase(characters))
        if len(parts := split_identifier(word)) > 1:
            found.append(_phrase(parts))  # getUserById also finds get_user_by_id.
    # src/app/main.py or v2.3.1 counts for more where its words stand together.
    found += [_phrase(parts) for token in query.split() if len(parts := words(spaced(token))) > 1]
    distinct = list(dict.fromkeys(found))
    if len(distinct) > MAX_TERMS:
        raise BadInput(f"A query has {len(distinct):,} terms, and the limit is {MAX_TERMS}. Use its key words.")
    return distinct


def _phrase(parts: list[str]) -> str:
    return '"' + " ".join(parts).lower() + '"'
