"""Masking, both ways: masking.py SOURCE_FOLDER... [--show]

Leaks: made-up secrets of several kinds in the shapes of real configuration. One leaks if four of its characters in a
row are left. Wrong masks: the lines of public source code that are masked. --show prints each, for a reader to judge.
"""

import random
import string
import sys
from collections import Counter
from pathlib import Path

from ctxmode.privacy.mask import masked

SUFFIXES = ".py .go .ts .tsx .js .rs .c .h .java .rb .php .sh .yml .yaml .toml .json .xml .md".split()
SHAPES = Path(__file__).with_name("data").joinpath("secret_shapes.txt").read_text().splitlines()[1:]
WORDS = "walrus lantern orbit maple quartz violin harbor pepper glacier saddle".split()


def values(chance):
    def letters(length):
        return "".join(chance.choices(string.ascii_letters, k=length - 1)) + chance.choice(string.digits)

    return {
        "random": letters(20),
        "with symbols": f"{letters(4)}{''.join(chance.sample('(&;!@#%^*', 3))}{letters(6)}",
        "with accents": f"{letters(4)}üñé{letters(5)}",
        "with spaces": " ".join(chance.sample(WORDS, 4)),
        "one plain word": "".join(chance.sample(WORDS, 2)),
    }


def leaks():
    chance, tried, leaked = random.Random(1), Counter(), Counter()
    for shape in SHAPES * 10:
        for kind, value in values(chance).items():
            is_password = "pass" in shape.lower() or "IDENTIFIED" in shape
            if kind == "random" or (is_password and not (shape.startswith("machine") and " " in value)):
                text = masked(shape.replace("¶", "\n").replace("§", value) + "\n", {})
                has_leaked = any(value[at : at + 4] in text for at in range(len(value) - 3))
                tried[kind] += 1
                leaked[kind] += has_leaked
                if has_leaked and "--show" in sys.argv and kind != "one plain word":
                    print("leak:", repr(text))
    for kind in tried:
        print(f"{kind}: {leaked[kind]} of {tried[kind]} leak")


def wrong_masks(folder):
    lines = changed = 0
    for file in (file for file in Path(folder).rglob("*") if file.suffix in SUFFIXES and file.is_file()):
        text = file.read_text(errors="replace")
        lines += text.count("\n")
        for before, after in zip(text.split("\n"), masked(text, {}).split("\n"), strict=True):
            changed += before != after
            if before != after and "--show" in sys.argv:
                print("masked:", before.strip()[:150])
    print(f"{Path(folder).name}: {changed:,} of {lines:,} lines masked")


if __name__ == "__main__":
    leaks()
    for name in sys.argv[1:]:
        if name != "--show":
            wrong_masks(name)
