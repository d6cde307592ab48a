"""Seeded inputs for the benchmarks."""

import random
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
