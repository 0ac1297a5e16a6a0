"""Reading many S3 objects with obstore, which takes a fraction of s3fs's processor time for each.

obstore decides nothing. s3fs reads one object, and obstore copies that request's address, region and credentials.
Whatever obstore cannot read is left to s3fs, so the retries and the errors are botocore's.
"""

import logging
import os
import re
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from fsspec.asyn import sync

if TYPE_CHECKING:
    from obstore.store import ClientConfig, S3Credential, S3Store

log = logging.getLogger(__name__)

# For fewer objects, waiting for the first one costs more than obstore saves.
FEWEST_OBJECTS = 16
# obstore refuses or rewrites a key with a control character, or with a part that is empty, `.` or `..`.
_ODD_KEY = re.compile(r"[\x00-\x1f\x7f]|(?:^|/)\.{0,2}(?:/|$)")
_SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=[^,]+/\d{8}/(?P<region>[^/]+)/s3/aws4_request,")
_PAYER = "x-amz-request-payer"
# Any other header of S3's, such as a customer's encryption key, asks for something that obstore would leave out.
_USUAL_HEADERS = {"x-amz-date", "x-amz-content-sha256", "x-amz-security-token", "x-amz-checksum-mode", _PAYER}


@dataclass(frozen=True)
class Keys:
    access_key: str
    secret_key: str = field(repr=False)
    token: str | None = field(repr=False)


@dataclass(frozen=True)
class Route:
    """How botocore reaches a bucket."""

    bucket: str
    url: str  # an object's is this, a slash, and its key
    region: str
    keys: Keys | None  # None if requests go unsigned
    requester_pays: bool
    verify: bool | str  # whether to check the server's certificate, or the file of authorities to check it with
    proxy: str | None = field(repr=False)
    read_timeout: float  # seconds


def read_most(fs: Any, paths: list[str], connections: int) -> dict[str, bytes]:
    """The contents of as many of these objects of one bucket as can be read quickly, by path. That is usually all."""
    keys = {}
    for path in paths:
        _, key, version = fs.split_path(path)
        if not version and not _ODD_KEY.search(key):
            keys[path] = key
    if len(keys) < FEWEST_OBJECTS:
        return {}
    first, _ = keys.popitem()
    content, route = sync(fs.loop, _read_and_watch, fs, first)
    return {first: content} | (_read_until_failure(route, keys, connections) if route else {})


async def _read_and_watch(fs: Any, path: str) -> tuple[bytes, Route | None]:
    """An object's content, and the route that it came by, unless obstore cannot follow that.

    Botocore renews credentials well before they expire, so those of this request outlast a batch.
    """
    bucket, key, _ = fs.split_path(path)
    ending = f"/{quote(key)}"
    sent = []

    def watch(request: Any, **_: Any) -> None:
        if request.url.endswith(ending):
            sent.append(request)

    await fs.set_session()
    client = await fs.get_s3(bucket)
    client.meta.events.register("before-send.s3.GetObject", watch)
    try:
        content = await fs._cat_file(path)
    finally:
        client.meta.events.unregister("before-send.s3.GetObject", watch)
    if not sent:
        return content, None

    request = sent[-1]  # any before it failed, or were redirected to the bucket's own region
    headers = {name.lower(): os.fsdecode(value) for name, value in request.headers.items()}
    signature = _SIGNATURE.match(headers.get("authorization", ""))
    is_signed_otherwise = "authorization" in headers and not signature
    if is_signed_otherwise or any(name.startswith("x-amz-") for name in headers.keys() - _USUAL_HEADERS):
        return content, None
    return content, Route(
        bucket=bucket,
        url=request.url.removesuffix(ending),
        region=signature["region"] if signature else "us-east-1",
        keys=await _keys(fs) if signature else None,
        requester_pays=_PAYER in headers,
        verify=_verify(fs),
        proxy=_proxy(client),
        read_timeout=client.meta.config.read_timeout,
    )


async def _keys(fs: Any) -> Keys:
    given = fs.client_kwargs
    if access_key := fs.key or given.get("aws_access_key_id"):
        secret_key = fs.secret or given.get("aws_secret_access_key")
        return Keys(access_key, secret_key, fs.token or given.get("aws_session_token"))
    credentials = await fs.session.get_credentials()
    current = await credentials.get_frozen_credentials()
    return Keys(current.access_key, current.secret_key, current.token)


def _verify(fs: Any) -> bool | str:
    """In botocore's order of precedence."""
    bundle = fs.session.get_config_variable("ca_bundle")
    choices = (fs.client_kwargs.get("verify"), bundle, os.environ.get("REQUESTS_CA_BUNDLE"), True)
    chosen = next(choice for choice in choices if choice is not None)
    return str(chosen) if chosen and chosen is not True else bool(chosen)


def _proxy(client: Any) -> str | None:
    from botocore.utils import get_environ_proxies

    endpoint, proxies = client.meta.endpoint_url, client.meta.config.proxies
    if proxies is None:
        proxies = get_environ_proxies(endpoint)
    return proxies.get(urlsplit(endpoint).scheme)


def _read_until_failure(route: Route, keys: dict[str, str], connections: int) -> dict[str, bytes]:
    """`keys` holds each path's key. Threads take half the processor time of obstore's coroutines."""
    contents: dict[str, bytes] = {}
    waiting, stop = iter(list(keys)), threading.Event()

    def read(client: "S3Store") -> None:
        while not stop.is_set() and (path := next(waiting, None)):
            contents[path] = client.get(keys[path]).bytes().to_bytes()

    try:
        client = _client(route)
    except Exception as error:  # such as for an AWS_ variable that it cannot parse
        log.debug(f"obstore cannot be used ({type(error).__name__})")
        return {}
    pool = ThreadPoolExecutor(connections)
    try:
        # A failure is not raised: if the fault is the storage's, s3fs meets it too, and reports it.
        wait([pool.submit(read, client) for _ in range(connections)], return_when=FIRST_EXCEPTION)
    finally:
        stop.set()
        pool.shutdown(wait=False)
    return contents.copy()  # a thread may still be reading


@lru_cache(8)
def _client(route: Route) -> "S3Store":
    """Each setting is given even where it is the default, or obstore would take it from an AWS_ variable."""
    from obstore.store import S3Store

    def credentials() -> "S3Credential":
        keys = route.keys or Keys("", "", None)
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": None,
        }

    return S3Store(
        route.bucket,
        endpoint=route.url,
        aws_endpoint_url_s3=route.url,
        virtual_hosted_style_request=True,  # which only means that the endpoint names the bucket already
        region=route.region,
        credential_provider=credentials,  # given one, obstore looks for no credentials of its own
        skip_signature=route.keys is None,
        request_payer=route.requester_pays,
        s3_express=False,
        client_options=_connection_options(route),
        retry_config={"max_retries": 1, "retry_timeout": timedelta(seconds=2)},
    )


def _connection_options(route: Route) -> "ClientConfig":
    options: ClientConfig = {
        "allow_http": route.url.startswith("http:"),
        "allow_invalid_certificates": route.verify is False,
        "read_timeout": timedelta(seconds=route.read_timeout),
        "timeout": timedelta(hours=1),  # of a whole download
        # obstore takes a proxy from the environment unless it is given one, so no proxy is one that is never used.
        "proxy_url": route.proxy or route.url,
        "proxy_excludes": "" if route.proxy else urlsplit(route.url).hostname or "",
    }
    if isinstance(route.verify, str):
        options["root_certificate"] = Path(route.verify).read_bytes()
    return options
