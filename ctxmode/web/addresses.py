"""Where a fetch may connect."""

import socket
from collections.abc import Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ctxmode.base.errors import Refused

Resolver = Callable[[str, int], Sequence[str]]

# Metadata services that are not link-local: AWS over IPv6, Alibaba, Azure, Oracle and Google over IPv6.
METADATA = frozenset(
    map(ip_address, ("fd00:ec2::254", "100.100.100.200", "168.63.129.16", "192.0.0.192", "fd20:ce::254"))
)
METADATA_NAMES = frozenset({"metadata.google.internal", "metadata.goog", "instance-data"})
_NAT64 = ip_network("64:ff9b::/96")


def resolve(host: str, port: int) -> list[str]:
    """Return a host's addresses."""
    return list(dict.fromkeys(str(row[4][0]) for row in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))


def check(host: str, addresses: Sequence[str], *, after_public: bool) -> bool:
    """Raise Refused unless every address is allowed. Return True if the host is public, as one with no address is."""
    parsed = [_unwrapped(ip_address(address.partition("%")[0])) for address in addresses]
    if host.rstrip(".") in METADATA_NAMES or any(address.is_link_local or address in METADATA for address in parsed):
        raise Refused(f"{host} is a link-local or cloud metadata address, which is never fetched.")
    if after_public and not all(address.is_global for address in parsed):
        raise Refused(f"a public page redirected to the private address {host}. If that is meant, fetch it directly.")
    return not parsed or any(address.is_global for address in parsed)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv6Address):
        return IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else address.ipv4_mapped or address
    return address
