import random

from pathspec import GitIgnoreSpec

from ctxmode.privacy.ignore import verdict


def test_the_hooks_reading_of_ignore_patterns_agrees_with_the_librarys():
    rng = random.Random(1)
    names, parts = ["a", "b", "a.log", "b1", "é x"], ["a", "b", "*", "*.log", "**", "b?", "[a-b]", "[!a]1", "é x"]
    ignored = 0
    for _ in range(3000):
        pattern = rng.choice(["", "/"]) + "/".join(rng.sample(parts, rng.randint(1, 3))) + rng.choice(["", "/"])
        path = "/".join(rng.choices(names, k=rng.randint(1, 4)))
        expected = GitIgnoreSpec.from_lines([pattern]).match_file(path)
        assert bool(verdict([pattern], path)) >= expected, (pattern, path)
        assert bool(verdict([pattern], path)) == expected or {"*", "**"} & set(pattern.split("/")), (pattern, path)
        ignored += expected
    assert ignored > 100
    assert verdict(["*.log", "!keep.log", "# keep.log"], "x/keep.log") is False
