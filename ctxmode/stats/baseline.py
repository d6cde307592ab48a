"""What a host would have shown without ctxmode. Where that is in doubt, the smaller figure is taken."""

from collections.abc import Iterable
from typing import NamedTuple

from ctxmode.stats.ledger import host_cap

# Past its cap, such a host shows a notice and the start of the output, and leaves the rest in a file.
PREVIEW_BYTES = {"claude": 2200, "copilot": 850}
# Their own fetch tools return a model's answer about the page, so the page's size was never at stake.
SUMMARISE_PAGES = ("claude", "gemini")


class Baseline(NamedTuple):
    cap: int
    beyond_cap: int
    """What is shown of an output that is over the cap."""
    shows_pages: bool

    def shown(self, sizes: Iterable[int]) -> int:
        """Several outputs share one cap, since one call of the host's could have printed them all."""
        return min(sum(amount if amount <= self.cap else self.beyond_cap for amount in sizes), self.cap)


def baseline_of(client: str, chosen_cap: int | None) -> Baseline:
    """`client` is a name from MCP's clientInfo or from a hook. `chosen_cap` is the user's setting."""
    name, cap = client.lower(), chosen_cap or host_cap(client)
    preview = next((amount for part, amount in PREVIEW_BYTES.items() if part in name and not chosen_cap), cap)
    return Baseline(cap, preview, not any(part in name for part in SUMMARISE_PAGES))
