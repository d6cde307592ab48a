"""Extraction, beside taking <main> and the whole body: .venv/bin/python benchmarks/pages.py SET

SET has a cases.jsonl: {"file": a gzipped page, "answers": passages to keep, "noise": passages to drop}. A page scores
F1 over them, compared by their letters alone.
"""

import gzip
import json
import re
import statistics
import sys
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from ctxmode.formats.spec import Document
from ctxmode.formats.table import convert

MIN_NOISE_LETTERS = 12


def letters(text):
    return "".join(filter(str.isalpha, re.sub(r"\]\(\S*( \"[^\"]*\")?\)", "", text))).lower()


def ctxmode(page):
    return convert(Document(page, "http://localhost/", "text/html")).text


def whole_body(page, selector="body"):
    tree = LexborHTMLParser(page.decode(errors="replace"))
    tree.strip_tags(["script", "style"])
    return (tree.css_first(selector) or tree.body).text()


def main_element(page):
    return whole_body(page, "main")


def f1(case, text):
    text = letters(text)
    hits = sum(letters(answer) in text for answer in case["answers"])
    noise = sum(len(letters(passage)) >= MIN_NOISE_LETTERS and letters(passage) in text for passage in case["noise"])
    return 2 * hits / max(hits + len(case["answers"]) + noise, 1)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_bytes().splitlines()]
    for tool in (whole_body, main_element, ctxmode):
        scores = (f1(case, tool(gzip.decompress((folder / case["file"]).read_bytes()))) for case in cases)
        print(f"{tool.__name__}: {statistics.mean(scores):.3f}")
