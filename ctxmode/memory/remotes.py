"""One name for a repository, however its remote is written."""

import re

# Hosts whose addresses for SSH and for HTTPS have different paths.
_SAME = (
    (r"^(?:ssh\.dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/", "dev.azure.com/"),
    (r"^([\w-]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_git/", "/"),
    (r"^([^/]+)/scm/(?=[^/]+/[^/]+$)", r"\1/"),
    (r"^(?:ssh|altssh|www)\.", ""),
)


def normalised(remote: str) -> str:
    """Return a remote as host/owner/name, in lower case, without scheme, credentials, port or `.git`."""
    name = remote.strip().lower().replace("\\", "/")
    has_scheme = "://" in name
    name = re.sub(r"^[^/]*@", "", name.rpartition("://")[2])
    name = re.sub(r"^([^/:]+):\d+(?=/)" if has_scheme else r"^([^/:]{2,}):", r"\1/", name)
    name = re.sub(r"/+", "/", name).rstrip("/").removesuffix(".git").rstrip("/")
    for pattern, replacement in _SAME:
        name = re.sub(pattern, replacement, name)
    return name
