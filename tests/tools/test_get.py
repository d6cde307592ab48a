import json
import random
import re

import pytest

from ctxmode.query import grep

GUIDE = "# Guide\nintro\n## Install\nsteps\n### Linux\napt\n```\n# comment\n```\n## Use\nrun it\n"


def rows(text):
    return text.split("\n")[1:]


def follow(ctx, **arguments):
    """Every row, by doing what each reply says to do next."""
    found = []
    while True:
        text = ctx.get(**arguments)
        assert len(text.encode()) <= arguments["budget"]
        more = re.search(r'\nMore: ctx_get \w+ lines "(.*)".*$', text)
        found += rows(text)[: -1 if more else None]
        if not more:
            return found
        arguments["lines"] = more[1]


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("31415", [31415]),
        (7, [7]),
        ("10-12", [10, 11, 12]),
        ("49999-", [49999, 50000]),
        ("-2", [49999, 50000]),
        ("49999-99999", [49999, 50000]),
        ("9, 1-2, 2-3", [1, 2, 3, 9]),
    ],
)
def test_lines_are_returned_with_their_numbers(ctx, lines, wanted):
    ctx.sh("seq 1 50000")
    assert rows(ctx.get(handle="r1", lines=lines)) == [f"{n} {n}" for n in wanted]


def test_lines_at_the_edges_of_blocks_are_whole(ctx):
    ctx.cat("".join(f"{n:063}\n" for n in range(1, 3000)))
    for n in (1023, 1024, 1025, 1026, 2048, 2049):
        assert rows(ctx.get(handle="r1", lines=n)) == [f"{n} {n:063}"]


@pytest.mark.parametrize("seed", range(6))
def test_following_the_replies_gives_back_everything(ctx, seed):
    rng = random.Random(seed)
    lines = ["".join(rng.choices("ab 😀日é", k=rng.choice([0, 5, 60, 900]))) for _ in range(30)]
    ctx.cat("\n".join(lines) + "\n")
    rebuilt = {}
    for row in follow(ctx, handle="r1", budget=rng.randint(200, 700)):
        number, text = re.fullmatch(r"(\d+)(?:@\d+)? …?(.*?)…?", row).groups()
        rebuilt[int(number)] = rebuilt.get(int(number), "") + text
    assert rebuilt == dict(enumerate(lines, 1))


def test_a_line_of_megabytes_can_be_searched_and_entered(ctx):
    ctx.cat("first\n" + "word " * 700_000 + "NEEDLE" + " word" * 100_000 + "\nlast\n")
    found = ctx.get(handle="r1", grep="NEEDLE")
    assert re.search(r"^2@\d+:….*NEEDLE.*…$", found, re.M) and found.endswith("3 last")
    assert rows(ctx.get(handle="r1", lines="2@3500001"))[0].startswith("2@3500001 …NEEDLE word")


def test_grep_marks_matches_among_their_context(ctx):
    ctx.sh("seq 1 50000")
    text = ctx.get(handle="r1", grep="^31415$")
    assert "1 match" in text and "31414 31414\n31415:31415\n31416 31416" in text


def test_grep_pages_through_every_match(ctx):
    ctx.sh("seq 1 50000")
    matched = [row for row in follow(ctx, handle="r1", grep="000$", budget=400) if ":" in row]
    assert matched == [f"{n}:{n}" for n in range(1000, 50001, 1000)]


@pytest.mark.parametrize(
    ("pattern", "verdict"),
    [
        ("boom", "2 matches"),
        ("Boom", "1 match"),
        ("f(x", "1 match as plain text"),
        ("a[0]", "1 match as plain text"),
        ("[0]", "1 match as plain text"),
        ("[xm]", "3 matches"),
        (r"Boom\|x", "2 matches"),
    ],
)
def test_grep_takes_what_people_type(ctx, pattern, verdict):
    ctx.cat("Boom\nboom\nf(x) = a[0]\n")
    assert ctx.get(handle="r1", grep=pattern).partition("\n")[0].endswith(verdict)


def test_a_pathological_pattern_is_refused(ctx, monkeypatch):
    monkeypatch.setattr(grep, "PASSAGE_TIMEOUT_S", 0.1)
    ctx.cat("a" * 80 + "!\n")
    assert "took too long" in ctx.error("get", handle="r1", grep="(a|aa)+$")


def test_a_section_has_its_subsections_and_no_more(ctx):
    ctx.index(content=GUIDE)
    assert [row.split()[0] for row in rows(ctx.get(handle="f1", section="install"))] == list("3456789")
    assert rows(ctx.get(handle="f1", section="Guide › Use")) == ["10 ## Use", "11 run it"]
    assert "Guide | Install | Linux | Use" in ctx.error("get", handle="f1", section="comment")


@pytest.mark.parametrize("path", ["$.items[*].name", "items[].name", ".items[?@.id < 9].name"])
def test_select_picks_from_json(ctx, path):
    ctx.cat(json.dumps({"items": [{"id": 1, "name": "é"}, {"id": 2, "name": "b"}]}))
    assert rows(ctx.get(handle="r1", select=path)) == ['1 "é"', '2 "b"']


def test_select_reads_json_lines_and_can_be_paged(ctx):
    ctx.cat("".join(json.dumps({"n": n}) + "\n" for n in range(200)))
    assert follow(ctx, handle="r1", select="$[*].n", budget=300) == [f"{n + 1} {n}" for n in range(200)]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"handle": "r9"}, "The latest is r1"),
        ({"handle": "seven"}, "not a handle"),
        ({"lines": "5-2"}, "ends before it starts"),
        ({"select": "$[?@.n=~/(/]"}, "JSON path"),
        ({"lines": "a-b"}, '"730-760"'),
        ({"section": "x"}, "no Markdown headings"),
        ({"select": "$.b"}, "an object with a"),
        ({"select": "$["}, "JSON path"),
    ],
)
def test_a_bad_request_names_the_next_step(ctx, arguments, named):
    ctx.cat('{"a": 1}')
    assert named in ctx.error("get", **{"handle": "r1", **arguments})


def test_polling_past_the_end_still_gives_the_state(ctx):
    ctx.sh("echo start; exit 3")
    assert re.fullmatch(r"r1 exit 3 .*\nNo such lines: the last is 1\.", ctx.get(handle="r1", lines="2-"))


def test_the_section_meant_is_the_section_returned(ctx):
    ctx.index(content="# C\n## Example\n# C++\n## Example\n# C#\n")
    assert [rows(ctx.get(handle="f1", section=name))[0] for name in ("C++", "# C#", "C++ > Example")] == (
        ["3 # C++", "5 # C#", "4 ## Example"]
    )
    assert "also at 4" in ctx.get(handle="f1", section="example")
    assert "no section" in ctx.error("get", handle="f1", section="Nope › Example")


@pytest.mark.parametrize("path", ["$.x", "$[?@.n=='a[]'].x"])
def test_select_changes_no_value_and_passes_over_stderr(ctx, path):
    ctx.sh("""echo warning >&2; echo '{"n": "a[]", "x": [0.1234567890123456789, 1e400]}'""")
    assert rows(ctx.get(handle="r1", select=path)) == ["1 0.1234567890123456789", "2 1e400"]
