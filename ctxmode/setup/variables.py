"""The variables that a test or a build may need, for hosts that start a server with only some."""

import os

_PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY".split()
_CERTIFICATES = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS PIP_CERT".split()
_INDEXES = "PIP_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX GOPROXY GOPRIVATE".split()

SECRET_LOOKING = [*_PROXIES, *map(str.lower, _PROXIES), *_CERTIFICATES, *_INDEXES, "SSH_AUTH_SOCK"]
"""Gemini CLI drops these, for their names or for a password in their values."""
PASSED_ON = [
    *"CTXMODE_HOME CTXMODE_PROJECT CTXMODE_SANDBOX MEMORY_FILE_PATH".split(),
    *SECRET_LOOKING,
    *"""REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH
    NVM_DIR NODE_OPTIONS NODE_PATH JAVA_HOME GRADLE_USER_HOME MAVEN_HOME ANDROID_HOME GOPATH GOROOT GOFLAGS CARGO_HOME
    RUSTUP_HOME RUSTUP_TOOLCHAIN DOTNET_ROOT GEM_HOME GEM_PATH CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT
    DEVELOPER_DIR DOCKER_HOST XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR""".split(),
]


def drop_unset_variables() -> None:
    """Remove those that the user does not have, which Gemini CLI passes on as empty. Programs tell the two apart."""
    for name in SECRET_LOOKING:
        if os.environ.get(name) in ("", f"${name}"):
            del os.environ[name]
