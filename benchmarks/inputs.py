"""Seeded inputs for the benchmarks."""

import gzip
import json
import lzma
import random
import re
import shutil
import sysconfig
from pathlib import Path

ROUTES = ["/api/todos", "/api/users/{}", "/api/orders/{}/items", "/health", "/static/app.{}.js"]
USERS = [
    f"{first}{last}" for first in ("an", "bo", "cy", "di", "el", "fa", "gu") for last in ("na", "ris", "lo", "mek")
]


def service_log(path, megabytes):
    """Requests with ids, users and timings, a warning now and then, and a few failures with traces."""
    rng = random.Random(0)
    with Path(path).open("w") as log:
        written = number = 0
        while written < megabytes * 1_000_000:
            number += 1
            seconds = number // 50
            stamp = (
                f"2026-03-01T{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{number % 1000:03}Z"
            )
            route = rng.choice(ROUTES).format(rng.randrange(100_000))
            request = f"request_id={rng.getrandbits(64):016x} user={rng.choice(USERS)}"
            line = f"{stamp} INFO GET {route} status=200 duration_ms={rng.randrange(400)} {request}\n"
            if number % 997 == 0:
                line = f"{stamp} WARN slow query on orders took {rng.randrange(900, 5000)}ms {request}\n"
            if number % 40_009 == 0:
                line = f"{stamp} ERROR GET {route} status=500 {request}\n"
                line += "java.lang.IllegalStateException: pool is closed\n\tat shop.db.Pool.take(Pool.java:88)\n"
            written += log.write(line)


def standard_library(folder):
    """A copy of this Python's own source files."""
    library = Path(sysconfig.get_path("stdlib"))
    for file in library.rglob("*.py"):
        if "site-packages" not in file.parts:
            target = Path(folder, file.relative_to(library))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


def modules(folder, number):
    """Small source files in folders of a hundred, with a vocabulary that goes on growing."""
    rng = random.Random(0)
    common = "parse url read zip file decimal rounding socket timeout thread pool value item user order".split()

    def name():
        return f"{rng.choice(common)}_{''.join(rng.choices('abcdeilmnorstu', k=rng.randint(2, 5)))}"

    for place in range(number):
        functions = (
            f'def {name()}({name()}):\n    """{name()} {name()}."""\n    return {name()}()\n\n' for _ in range(40)
        )
        file = Path(folder, f"package{place // 100}", f"{name()}{place}.py")
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(functions))


def real_logs(path, folders, megabytes):
    """The files in these folders, joined into one until it has this size."""
    files = sorted(file for folder in folders for file in Path(folder).rglob("*") if file.is_file())
    with Path(path).open("wb") as joined:
        for file in files:
            if joined.tell() < megabytes * 1_000_000:
                data = file.read_bytes()
                data = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(file.suffix, bytes)(data)
                joined.write(data.rstrip(b"\n") + b"\n")


def varied_words(path, megabytes):
    """A log in which no two lines are alike, made of the words of Python's own source."""
    rng, library = random.Random(0), Path(sysconfig.get_path("stdlib"))
    words = sorted(
        {word for file in library.glob("*.py") for word in re.findall(r"[a-z]{3,12}", file.read_text("utf-8"))}
    )
    with Path(path).open("w") as log:
        while log.tell() < megabytes * 1_000_000:
            log.writelines(f"2026-03-01T10:00:00Z INFO {' '.join(rng.choices(words, k=9))}\n" for _ in range(1000))


def records(path, megabytes):
    """One JSON document of orders, each with nested parts."""
    rng = random.Random(0)

    def order(number):
        items = [{"sku": f"S{rng.randrange(9999)}", "count": rng.randrange(1, 5)} for _ in range(2)]
        customer = {"name": rng.choice(USERS), "email": f"{rng.choice(USERS)}@example.com"}
        status = rng.choice(["paid", "paid", "open", "failed"])
        return {
            "id": number,
            "status": status,
            "total": rng.randrange(9999) / 100,
            "customer": customer,
            "items": items,
        }

    Path(path).write_text(json.dumps({"orders": [order(number) for number in range(megabytes * 5400)]}))
