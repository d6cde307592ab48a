"""Tables aligned with spaces, reports, and nested documents."""

import json
import re

import pytest

from digesting import digested


def table(*rows):
    widths = [max(len(str(row[place])) for row in rows) + 3 for place in range(len(rows[0]))]
    return "".join(
        "".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() + "\n" for row in rows
    )


def test_pods_are_counted_by_status_and_the_unhealthy_ones_are_quoted():
    odd = {20: "CrashLoopBackOff", 50: "Pending", 80: "ImagePullBackOff", 110: "Evicted", 140: "OOMKilled"}
    pods = [
        (f"api-{n:x}7f-{n}", "0/1" if n in odd else "1/1", odd.get(n, "Running"), 0, f"{n % 9 + 1}d")
        for n in range(160)
    ]
    text = digested(table(("NAME", "READY", "STATUS", "RESTARTS", "AGE"), *pods))
    assert "Running ×155" in text and all(
        re.search(rf"^{n + 2} api.*{status}", text, re.M) for n, status in odd.items()
    )


def test_containers_with_spaces_in_their_cells():
    odd = {7: "Up 2 hours (unhealthy)", 31: "Restarting (1) 5 seconds ago"}
    rows = [
        (f"{n * 7919:012x}", "app:1", f"{n % 5 + 2} days ago", odd.get(n, f"Up {n % 9 + 2} hours"), f"web_{n}")
        for n in range(80)
    ]
    text = digested(table(("CONTAINER ID", "IMAGE", "CREATED", "STATUS", "NAMES"), *rows))
    assert "web_7" in text and "web_31" in text and '"CONTAINER ID"' in text


def test_the_large_folder_the_large_file_and_the_broken_link_are_quoted():
    assert "\t./d77\n" in digested("".join(f"{200_000 if n == 77 else 900 + n}\t./d{n}\n" for n in range(400)))
    files = [f"-rw-r--r-- 1 ann dev {9_000_000 if n == 50 else 1000 + n:>8} Mar  1 10:00 f{n}.txt" for n in range(200)]
    files[120] = "lrwxrwxrwx 1 ann dev       11 Mar  1 10:00 cur -> /gone/there"
    text = digested("total 9000\n" + "\n".join(files) + "\n")
    assert "f50.txt" in text and "/gone/there" in text


def test_a_sorted_profile_keeps_its_top_whatever_the_names():
    rows = [
        f"{n + 1:>9} {9 / (n + 1):8.3f}    0.000 {20 / (n + 1):8.3f}    0.000 m.py:{n}({'ErrorList' if n % 9 == 8 else 'work'}{n})"
        for n in range(300)
    ]
    text = digested(
        "   ncalls  tottime  percall  cumtime  percall filename:lineno(function)\n" + "\n".join(rows) + "\n"
    )
    assert "ncalls  tottime" in text and all(f"(work{n})" in text for n in range(5)) and "ErrorList98" not in text


def test_coverage_gives_the_worst_file_and_the_total_as_a_table_and_as_xml():
    rows = [
        f"src/m{n}.py".ljust(20) + f"{100:>6} {80 if n == 70 else n % 7:>6} {20 if n == 70 else 100 - n % 7:>5}%"
        for n in range(150)
    ]
    text = digested(
        "\n".join(
            [
                "Name                 Stmts   Miss  Cover",
                "-" * 40,
                *rows,
                "-" * 40,
                "TOTAL                15000    520    97%\n",
            ]
        )
    )
    assert "src/m70.py" in text and "TOTAL" in text
    classes = "".join(
        f'<class filename="m{n}.py"><lines>'
        + "".join(f'<line number="{i}" hits="{int(n != 70 or i < 3)}"/>' for i in range(1, 11))
        + "</lines></class>"
        for n in range(100)
    )
    text = digested(f'<?xml version="1.0"?>\n<coverage line-rate="0.99">{classes}</coverage>')
    assert "99.2% in total" in text and "m70.py 20%, missing 3-10" in text


def test_junit_on_one_line_gives_each_failure_with_its_message():
    failures = {9: "expected 3 &lt; 2", 60: "no such user"}
    cases = "".join(
        f'<testcase classname="c" name="test_{n}">'
        + (f'<failure message="{failures[n]}">trace</failure>' if n in failures else "")
        + "</testcase>"
        for n in range(82)
    )
    text = digested(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    assert (
        "82 tests" in text
        and re.search(r"test_9\b.*\n?.*expected 3 < 2", text)
        and re.search(r"test_60.*\n?.*no such user", text)
    )


def test_sarif_gives_counts_by_rule_and_the_error_with_its_place():
    def result(n):
        place = {"physicalLocation": {"artifactLocation": {"uri": f"a{n}.js"}, "region": {"startLine": n}}}
        return {
            "ruleId": "sqli" if n == 66 else "style",
            "level": "error" if n == 66 else "note",
            "message": {"text": "look"},
            "locations": [place],
        }

    text = digested(
        json.dumps(
            {
                "version": "2.1.0",
                "runs": [{"tool": {"driver": {"name": "x"}}, "results": list(map(result, range(81)))}],
            },
            indent=1,
        )
    )
    assert "style 80, sqli 1" in text and "error sqli at a66.js:66" in text


def test_a_notebook_gives_the_error_with_its_code_and_no_image():
    cells = [
        {"cell_type": "code", "source": [f"plot({n})"], "outputs": [{"data": {"image/png": "iVBORw0K" * 500}}]}
        for n in range(48)
    ]
    cells[30] = {
        "cell_type": "code",
        "source": ["x = 1\n", "df['cost']"],
        "outputs": [{"ename": "KeyError", "evalue": "'cost'"}],
    }
    text = digested(json.dumps({"cells": cells, "nbformat": 4}, indent=1), name="a.ipynb")
    assert "$.cells[30] raised KeyError: 'cost'\n    x = 1\n    df['cost']" in text and "iVBOR" not in text


def test_a_har_file_gives_the_url_and_the_status_together():
    entries = [
        {
            "time": 20,
            "request": {"method": "GET", "url": f"https://shop.test/{n}"},
            "response": {"status": 503 if n == 41 else 200},
        }
        for n in range(90)
    ]
    assert "503 GET https://shop.test/41" in digested(
        json.dumps({"log": {"creator": {}, "entries": entries}}, indent=1)
    )


ROWS = [{"name": f"n{n}", "state": "failed" if n == 77 else "ok"} for n in range(200)]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"result": [{"pages": {"rows": ROWS}}]}, indent=1),
        "<a><b>\n"
        + "".join(f"<row name='{row['name']}'><state>{row['state']}</state></row>\n" for row in ROWS)
        + "</b></a>",
        "".join(f"---\nname: {row['name']}\nstatus:\n  state: {row['state']}\n" for row in ROWS),
    ],
    ids=["json", "xml", "yaml"],
)
def test_rows_are_found_however_deep_they_lie(content):
    text = digested(content)
    assert "200 rows" in text and "ok ×199" in text and '"n77"' in text


def test_xml_that_would_expand_is_not_expanded():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    text = digested(f'<!DOCTYPE a [<!ENTITY e0 "lol">{entities}]>\n<a x="&e9;">&e9;</a>')
    assert "expands past" in text and "lollol" not in text


@pytest.mark.parametrize("price", ['"1,148.75"', '"1148,75"', "$1148.75", '"1.148,75 €"'])
def test_a_total_stays_out_of_the_statistics_in_any_notation(price):
    text = digested(
        "item,price\n" + f"a,{price}\n" * 300 + f"b,{price.replace('75', '25')}\n" * 300 + "Total,689100\n",
        name="a.csv",
    )
    assert "600 rows" in text and "1148.75 ×300, 1148.25 ×300" in text and "Total,689100" in text


def test_a_column_that_can_be_read_in_two_ways_stays_text_and_says_so():
    assert "price stays text, since 1,100 can" in digested(
        "item,price\n" + "".join(f'a,"1,{n}"\n' for n in range(100, 900)), name="a.csv"
    )
