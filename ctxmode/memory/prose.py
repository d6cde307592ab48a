"""Sentences of a prompt or an answer, and those that matter later: what the user ruled, and what was left open."""

import re
from collections.abc import Sequence

from ctxmode.text.measure import CUT, clip, size
from ctxmode.text.patterns import lazy

MAX_SENTENCE_CHARS = 500
# Past this, a prompt is pasted material. What the user wrote is at its ends.
READ_CHARS = 20_000
# What a sentence is worth in a gist: for its cues, and for standing first, unless it is only a "Done!".
FINDING, OPEN_END, COURTESY = 1.5, 1.6, -2.0
OPENING, INTERJECTION = 2.0, 0.5
MAX_INTERJECTION_CHARS = 15

_SENTENCE = lazy(
    rf"\S.{{0,{MAX_SENTENCE_CHARS}}}?(?:(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!^\d)[.!?]+(?=\s)|[。！？]|$)"  # noqa: RUF001
    rf"|\S.{{0,{MAX_SENTENCE_CHARS}}}(?=\s)|\S.{{0,{MAX_SENTENCE_CHARS}}}",
    re.M,
)
_FENCED = lazy(r"```.*?(?:```|\Z)", re.S)
_MARKUP = lazy(r"^(?:#+|[-*>]|\d+\.) +|\*\*")
_RULING = lazy(
    r"^\W*(?:(?:please|and|but|also|ok|okay)\W+)*(?:no\b|use |keep |stop |leave |only |switch to|go with|remember)"
    r"|, not \w|\b(?:(?<!\bI )do ?n[o'’]?t|I do ?n[o'’]?t want|hands off|leave \S.{0,40} alone"
    r"|never|always|must|should(?:n't| not)|avoid|instead|rather than|actually|prefer|make sure"
    r"|stick (?:to|with)|let'?s (?:use|go)|we(?:'ll| will)? (?:use|decided|chose|agreed)|decision|constraint"
    r"|without \w+ing|not allowed|no new|(?:has|have|needs?) to (?:stay|remain)|that'?s (?:wrong|not)|i meant)\b",
    re.I,
)
_OPEN = lazy(
    r"\b(?:missing|todo|not yet|still (?:need|fail|open|to|no|lack|has no)\w*|remain(?:s|ing)|left to|next steps?"
    r"|follow-?up|unresolved|untested|(?:did|could|have|has) ?n[o']t|no tests?|needs? (?:a|an|to))\b",
    re.I,
)
_CHANGE = lazy(
    r"\b(?:now|no longer|instead|actually|anymore|new|correction|(?:chang|mov|updat|replac|renam|migrat|rais"
    r"|increas|reduc|decreas|upgrad|reschedul|postpon)(?:ed|ing|e)"
    r"|(?:switch|adjust|extend|lower|bump|revert)(?:ed|ing)?)\b",
    re.I,
)
_COURTESY = lazy(r"let me know|would you like|(?:do you )?want me to|shall I|feel free|hope th", re.I)
_CHORE = lazy(
    r"(?:\W|ok|okay|great|good|nice|perfect|yes|please|now|and|can you|looks|lgtm|thanks|thank you|go ahead)*"
    r"(?:$|(?:git )?(?:commit|push|merge|ship|(?:open|create|make) (?:a|the) (?:pr|pull request|commit))\b)",
    re.I,
)
_FINDING = lazy(r"\b(?:because|cause[ds]?|due to|fix(?:ed)?|changed|turn(?:s|ed) out|found|now|the problem)\b", re.I)


def sentences(text: str) -> list[str]:
    """Split a text into sentences."""
    return [found.strip() for found in _SENTENCE.findall(text)]


def said(text: str) -> list[str]:
    """Return a text's sentences, without code blocks and Markdown's marks."""
    if len(text) > READ_CHARS:
        text = f"{text[: READ_CHARS // 2]}\n{text[-READ_CHARS // 2 :]}"
    plain = (_MARKUP.sub("", sentence) for sentence in sentences(_FENCED.sub("\n", text)))
    return [" ".join(sentence.split()) for sentence in plain if any(map(str.isalnum, sentence))]


def rulings(prompt: str) -> list[str]:
    """Return the sentences that state a decision, a constraint or a correction. The cues are English."""
    return [sentence for sentence in said(prompt) if not sentence.endswith("?") and _RULING.search(sentence)]


def is_about_the_speaker(question: str) -> bool:
    """Return True if a question has "I", "my" or the like."""
    return bool(re.search(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b", question))


def may_revise(newer: str, older: str) -> bool:
    """Return True if the newer sentence speaks of a change, or gives other numbers than the older."""
    numbers = [set(re.findall(r"\d[\d.,]*\d|\d", sentence)) for sentence in (newer, older)]
    return bool(_CHANGE.search(newer) or (all(numbers) and numbers[0] != numbers[1]))


def is_open(sentence: str) -> bool:
    """Return True if a sentence says that something is left to do."""
    return len(sentence.split()) > 2 and bool(_OPEN.search(sentence)) and not _COURTESY.match(sentence)


def is_chore(prompt: str) -> bool:
    """Return True for a short request that winds a task up, and starts none."""
    return len(prompt) < 80 and bool(
        _CHORE.match(prompt) and re.search("commit|push|merge|ship|pr|pull|thank", prompt, re.I)
    )


def gist(text: str, max_bytes: int, wanted: Sequence[float] = ()) -> str:
    """Return the sentences that say most, in their order, on one line. `wanted` adds to the worth of each of `said`."""
    parts = said(text) or [" ".join(text[:READ_CHARS].split())]
    if size(whole := " ".join(parts)) <= max_bytes:
        return whole

    def worth(place: int) -> float:
        part = parts[place]
        cues = [(FINDING, _FINDING.search(part)), (OPEN_END, is_open(part)), (COURTESY, _COURTESY.match(part))]
        by_place = (OPENING if len(part) > MAX_INTERJECTION_CHARS else INTERJECTION) / (1 + place)
        return sum(value for value, applies in cues if applies) + by_place + (wanted[place] if wanted else 0)

    ranked = sorted(range(len(parts)), key=lambda place: -worth(place))
    chosen: dict[int, str] = {}
    room = max_bytes
    for place in ranked:
        part = parts[place] if chosen else clip(parts[place], room - 2 * size(CUT) - 2)
        if size(part) + size(CUT) + 2 <= room and part not in chosen.values():
            chosen[place], room = part, room - size(part) - size(CUT) - 2
    rows = [chosen.get(place) or CUT for place in range(len(parts)) if place in chosen or place - 1 in chosen]
    return " ".join(rows)
