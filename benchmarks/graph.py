"""search_nodes at 100,000 observations, side by side: .venv/bin/python benchmarks/graph.py PATH/mcp-server-memory"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from client import CTXMODE, Server

ENTITIES, EACH = 10_000, 10


def write_graph(path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghilmnoprstu", k=rng.randint(3, 9))) for _ in range(50_000)]
    records = [
        {
            "type": "entity",
            "name": f"Service{n}",
            "entityType": "service",
            "observations": [" ".join(rng.choices(words, k=8)).capitalize() for _ in range(EACH)],
        }
        for n in range(ENTITIES)
    ]
    ends = ([f"Service{rng.randrange(ENTITIES)}" for _ in "ab"] for _ in range(ENTITIES))
    records += [{"type": "relation", "from": start, "to": end, "relationType": "calls"} for start, end in ends]
    path.write_text("\n".join(map(json.dumps, records)))
    return [" ".join(rng.choice(records[:ENTITIES])["observations"][0].split()[2:4]) for _ in range(40)]


def main(reference):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "memory.jsonl")
        queries = write_graph(file)
        ours = [*CTXMODE, "--toolsets", "graph"]
        importing = [*CTXMODE[:-1], "memory", "import", file]
        subprocess.run(importing, env={"CTXMODE_HOME": f"{folder}/ctxmode", "HOME": folder}, check=True)
        with (
            Server([reference], folder, folder, MEMORY_FILE_PATH=file) as theirs,
            Server(ours, folder, folder, MEMORY_FILE_PATH=file) as from_file,
            Server(ours, folder, folder) as from_store,
        ):
            servers = {"server-memory": theirs, "ctxmode, the file": from_file, "ctxmode, the store": from_store}
            groups = {"found": queries, "no match": [f"{query} zz" for query in queries]}
            for group, some in groups.items():
                times = []
                for turn in (some[start : start + 10] for start in range(0, len(some), 10)):
                    columns = [[one.seconds("search_nodes", query=query) for query in turn] for one in servers.values()]
                    times += zip(*columns, strict=True)
                medians = [statistics.median(column) for column in zip(*times, strict=True)]
                for name, first, median in zip(servers, times[0], medians, strict=True):
                    print(f"{group}, {name}: {median * 1000:.1f} ms, {medians[0] / median:.1f}×, first {first:.2f} s")


if __name__ == "__main__":
    main(sys.argv[1])
