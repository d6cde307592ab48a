"""Draw what answers.py printed: python benchmarks/plot.py answers.json docs/answers.svg. Needs matplotlib."""

import json
import sys
from pathlib import Path

from matplotlib import pyplot, ticker

STYLES = {
    "ctxmode": ("#0b6bcb", "o"),
    "tail": ("#777777", "."),
    "grep": ("#b08900", "."),
    "context-mode": ("#c2410c", "s"),
    "tokenjuice": ("#15803d", "D"),
    "headroom-ai": ("#9333ea", "^"),
}


def main(results, picture):
    points = [json.loads(line) for line in Path(results).read_text().splitlines()]
    sets = list(dict.fromkeys(point["set"] for point in points))
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ctxmode", "font.size": 10})
    figure, panels = pyplot.subplots(1, len(sets), figsize=(10, 3.7), sharey=True, squeeze=False, layout="constrained")
    for name, panel in zip(sets, panels[0], strict=True):
        for tool, (colour, marker) in STYLES.items():
            own = sorted((p["bytes"], p["kept"]) for p in points if (p["set"], p["tool"]) == (name, tool))
            if own:
                panel.plot(*zip(*own, strict=True), color=colour, marker=marker, label=tool, lw=1.5 * (len(own) > 1))
        panel.set(title=name, xscale="log", ylim=(0, 1.04), xlabel="mean reply, bytes")
        panel.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        panel.xaxis.set_minor_formatter(ticker.NullFormatter())
        panel.grid(alpha=0.25)
    panels[0][0].set_ylabel("share of answers kept")
    figure.legend(
        *panels[0][0].get_legend_handles_labels(), loc="outside upper center", ncols=len(STYLES), frameon=False
    )
    figure.savefig(picture, metadata={"Date": None} if picture.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
