"""Keep credentials out of logs, records and reports."""

import re
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"
# Shorter secrets are hidden only within their URI or option, since the same letters could turn up in any text.
SHORTEST_REMEMBERED = 6

USER_INFO = re.compile(
    r"""
    (?<=://)
    (?P<user>[^/\s:@]*)
    (?::(?P<secret>\S*?))?        # a password may hold / and @,
    @(?=[^@/\s]*(?:[/\s'"]|$))    # so it runs to the @ before a plausible host
    """,
    re.VERBOSE,
)
# The query of a signed URL.
_QUERY = re.compile(r"""(?P<before>://[^\s?'"]*\?)(?P<secret>[^\s'"]*=[^\s'"]*)""")
_SECRET_NAME = r"[\w.-]*(?:secret|password|token|credential|key)[\w.-]*"
_OPTION = re.compile(
    rf"""
    (?P<before>
        --{_SECRET_NAME}[= ]                                # --token=VALUE or --token VALUE
        | (?<=[="',]){_SECRET_NAME}(?:=|["']:[ ]?["'])      # within another value: token=VALUE or "token": "VALUE"
    )
    (?P<secret>[^\s"']+)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_secrets: set[str] = set()


def remember(text: str) -> None:
    """Libraries quote pieces of a URI in their errors, so its secrets are hidden wherever they turn up."""
    for pattern in (USER_INFO, _QUERY, _OPTION):
        for found in pattern.finditer(text):
            secret = found["secret"] or ""
            if len(secret) >= SHORTEST_REMEMBERED:
                _secrets.update((secret, unquote(secret)))


def without_s3_keys(uri: str) -> str:
    """The same place, to be opened with the reader's own AWS credentials."""
    keys = USER_INFO.search(uri)
    if uri.startswith(("s3://", "s3a://")) and keys and keys["secret"]:
        return uri[: keys.start()] + uri[keys.end() :]
    return uri


def holds_credentials(uri: str) -> bool:
    """Whether a URI holds a password, a token, or a query, which may be a signature."""
    user_info = USER_INFO.search(uri)
    has_password = user_info and user_info["secret"]
    has_token = user_info and ("http://" in uri or "https://" in uri)  # elsewhere a lone name is a user or a container
    return bool(has_password or has_token or _QUERY.search(uri))


def redact(value: Any) -> Any:
    """A copy with *** for each credential. It takes text, or anything made of lists and dictionaries of it."""
    if isinstance(value, str):
        return _redact_text(value)
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if isinstance(value, dict):
        return {key: _redact_entry(key, item) for key, item in value.items()}
    return value


def _redact_text(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):  # one secret may be a part of another
        text = text.replace(secret, HIDDEN)
    text = USER_INFO.sub(f"{HIDDEN}@", text)
    text = _QUERY.sub(rf"\g<before>{HIDDEN}", text)
    return _OPTION.sub(rf"\g<before>{HIDDEN}", text)


def _redact_entry(key: str, value: Any) -> Any:
    if key == "beam_options":
        return [_without_value(option) for option in value]
    return redact(value)


def _without_value(beam_option: str) -> str:
    """Any pipeline option can carry a credential in some form, so only the runner keeps its value."""
    if beam_option.startswith("--runner="):
        return beam_option
    if beam_option.startswith("--"):
        name, _, _ = beam_option.partition("=")
        return name
    return HIDDEN  # the value of the option before it
