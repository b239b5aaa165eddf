"""The environment variables that a command gets."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from safe_agent.workspace.toolchains import TOOLCHAIN_VARIABLES

# Each names a file or folder of certificates, which commands must be able to read.
CA_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"),
)
_PROXIES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_NO_PROXY = ("no_proxy", "NO_PROXY")

_PASSED = frozenset(
    (
        *("PATH", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "CI"),
        *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL"),
        *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH"),
        *("PYTHONPATH", "PYENV_VERSION", "NODE_ENV", "NODE_PATH", "RUSTUP_TOOLCHAIN", "RUSTFLAGS", "GOFLAGS"),
        *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"),
        *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_NATIVE_TLS", "NPM_CONFIG_REGISTRY", "GOPROXY"),
        *("DEVELOPER_DIR", "SDKROOT"),
        *TOOLCHAIN_VARIABLES,
        *CA_VARIABLES,
    )
)

# Nobody is there to page, edit or type a password.
UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "GIT_OPTIONAL_LOCKS": "0",  # or `git status` would rewrite the index
    "PYTHONUNBUFFERED": "1",
    "LANGUAGE": "en",  # error messages are read for what the sandbox caused
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",  # looking for updates would cost a question
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
}


def has_login(text: str) -> bool:
    """Whether the text holds a URL with a user name or a token in it."""
    return bool(re.search(r"://[^/\s]*@", text))


def clean_environment(more: Sequence[str], own_proxy: bool = False) -> dict[str, str]:
    """The harmless part of ours, and what the user's config names. `own_proxy` keeps the user's proxy."""
    passed = _PASSED | {*_PROXIES, *_NO_PROXY} if own_proxy else _PASSED
    return UNATTENDED | {
        name: value
        for name, value in os.environ.items()
        if (name in passed and not has_login(value)) or any(fnmatchcase(name, pattern) for pattern in more)
    }


def through_proxy(port: int) -> dict[str, str]:
    local = dict.fromkeys(_NO_PROXY, "localhost,127.0.0.1,::1,0.0.0.0")
    return dict.fromkeys(_PROXIES, f"http://127.0.0.1:{port}") | local | {"NODE_USE_ENV_PROXY": "1"}
