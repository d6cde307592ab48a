import csv
import io
import json

import pytest

from digesting import digested

ROWS = [
    {
        "id": n,
        "region": ("eu", "us")[n % 2],
        "ms": 90_000 if n == 77 else 20 + n % 9,
        "state": "lost" if n == 263 else "ok",
    }
    for n in range(400)
]


def as_csv(delimiter=",", title=""):
    text = io.StringIO()
    writer = csv.DictWriter(text, ROWS[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(ROWS)
    return title + text.getvalue()


SAVED = {
    "one line": json.dumps(ROWS),
    "indented": json.dumps(ROWS, indent=2),
    "in an envelope": json.dumps({"next": None, "data": {"items": ROWS}}),
    "lines": "".join(json.dumps(row) + "\n" for row in ROWS),
    "csv": as_csv(),
    "semicolons and a title": as_csv(";", "\ufeffExport of March\r\n\r\n"),
    "tabs in utf-16": as_csv("\t").encode("utf-16"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_data_gives_its_shape_ranges_and_the_rows_that_stand_out(content):
    text = digested(content)
    assert all(part in text for part in ("400 rows", "id: 0 to 399", "eu ×200, us ×200", "ok ×399, lost ×1"))
    rows = [row for row in text.split("\n") if not row.startswith(" ")]
    assert any("263" in row and "lost" in row for row in rows) and any("77" in row and "90000" in row for row in rows)
    assert len(text) < 1000


def test_a_rows_path_selects_it(ctx):
    path = next(row for row in ctx.cat(SAVED["in an envelope"]).split("\n") if '"lost"' in row).split()[0]
    assert '"id":263' in ctx.get(handle="r1", select=path)


def test_json_larger_than_a_passage_is_counted_exactly():
    assert "60,000 rows\n  value: 100000 to 159999" in digested(json.dumps(list(range(100_000, 160_000)), indent=30))


def test_json_that_is_cut_says_so():
    assert "cut or broken at line 1" in digested(SAVED["one line"][:-500])


def test_a_warning_on_stderr_does_not_spoil_the_data(ctx, write):
    write("data", SAVED["indented"])
    text = ctx.sh("echo using an old token >&2; sleep 0.1; cat data")
    assert "400 rows" in text and "using an old token" in text


def test_an_error_after_the_data_is_kept():
    assert "connection lost" in digested(SAVED["csv"] + "connection lost\n", 1)


@pytest.mark.parametrize(
    "content", ["[" * 100_000, '{"a":' * 50_000, "[" + "1e999, NaN, " * 900 + f"{10**400}]"], ids=len
)
def test_extreme_json_still_gets_a_digest(ctx, content):
    assert ctx.cat(content).startswith("r1 exit 0")


def test_text_gets_a_range_only_where_its_order_means_something():
    rows = [{"id": str(n), "day": f"{2000 + n}-01-31", "local": f"31/01/{2000 + n}"} for n in range(200)]
    text = digested(json.dumps(rows))
    assert "id: text" in text and "local: text" in text and "day: 2000-01-31 to 2199-01-31" in text
