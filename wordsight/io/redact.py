"""Keep credentials out of logs, records and reports."""

import re
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"
# A password may hold / and @, so it runs to the @ before a plausible host.
USER_INFO = re.compile(r"""(?<=://)(?P<user>[^/\s:@]*)(?::(?P<secret>\S*?))?@(?=[^@/\s]*(?:[/\s'"]|$))""")
_QUERY = re.compile(r"""(?P<before>://[^\s?'"]*\?)(?P<secret>[^\s'"]*=[^\s'"]*)""")
_NAME = r"[\w.-]*(?:secret|password|token|credential|key)[\w.-]*"
_OPTION = re.compile(rf"""(?i)(?P<before>--{_NAME}[= ]|(?<=[="',]){_NAME}(?:=|["']: ?["']))(?P<secret>[^\s"']+)""")
_secrets: set[str] = set()


def remember(text: str) -> None:
    """Libraries quote pieces of a URI in their errors, so its secrets are hidden wherever they turn up."""
    for pattern in (USER_INFO, _QUERY, _OPTION):
        for found in pattern.finditer(text):
            if len(secret := found["secret"] or "") >= 6:
                _secrets.update((secret, unquote(secret)))


def without_s3_keys(uri: str) -> str:
    """The same place, to be opened with the reader's own AWS credentials."""
    if uri.startswith(("s3://", "s3a://")):
        return USER_INFO.sub(lambda found: "" if found["secret"] else found[0], uri, count=1)
    return uri


def holds_credentials(uri: str) -> bool:
    """Whether a URI holds a password, a token, or a query, which may be a signature."""
    user_info = USER_INFO.search(uri)
    has_password = user_info and user_info["secret"]
    has_token = user_info and ("http://" in uri or "https://" in uri)  # elsewhere a lone name is a user or a container
    return bool(has_password or has_token or _QUERY.search(uri))


def redact(value: Any) -> Any:
    """Text, or anything made of lists and dictionaries of it."""
    if isinstance(value, dict):
        return {key: _option_names(item) if key == "beam_options" else redact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if not isinstance(value, str):
        return value
    for secret in sorted(_secrets, key=len, reverse=True):
        value = value.replace(secret, HIDDEN)
    value = USER_INFO.sub(f"{HIDDEN}@", value)
    return _OPTION.sub(rf"\g<before>{HIDDEN}", _QUERY.sub(rf"\g<before>{HIDDEN}", value))


def _option_names(options: list[str]) -> list[str]:
    """Any pipeline option can carry a credential in some form, so only the runner keeps its value."""
    return [o if o.startswith("--runner=") else o.partition("=")[0] if o.startswith("--") else HIDDEN for o in options]
