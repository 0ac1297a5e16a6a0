"""What S3 needs beyond fsspec's defaults."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from fsspec.asyn import sync

from wordsight.io.redact import USER_INFO

SCHEMES = ("s3://", "s3a://")
# Past this many folders, a request for each costs more than paging through them all.
MOST_FOLDERS = 500
# The tags of an object in a listing.
_CONTENTS, _KEY, _SIZE, _ETAG = (
    "{http://s3.amazonaws.com/doc/2006-03-01/}" + name for name in ("Contents", "Key", "Size", "ETag")
)


def options(uri: str, connections: int) -> tuple[str, dict[str, Any]]:
    """The URI without its credentials, and the options for s3fs."""
    # Six retries in this mode ride out about half a minute. Botocore's default gives up within a second.
    retries: dict[str, Any] = {"mode": "legacy"}
    if "AWS_MAX_ATTEMPTS" not in os.environ:
        retries["max_attempts"] = 6
    # With more concurrency than 1, s3fs asks for a file's size before every read.
    chosen = {"max_concurrency": 1, "config_kwargs": {"max_pool_connections": connections, "retries": retries}}
    after_scheme = uri.index("://") + len("://")
    if found := USER_INFO.match(uri, after_scheme):
        chosen |= {"key": unquote(found["user"]), "secret": unquote(found["secret"] or "")}
        uri = uri[: found.start()] + uri[found.end() :]
    return uri, chosen


@cache
def has_credentials(fs: Any) -> bool:
    """Whether any were given or can be found. Without them requests go unsigned, which a public bucket accepts."""
    if fs.key or "aws_access_key_id" in fs.client_kwargs:
        return True
    fs.connect()
    return not fs.anon and sync(fs.loop, fs.session.get_credentials) is not None


def why_denied(fs: Any, action: str) -> str:
    """The likely cause of a refusal to "read", "list" or "write"."""
    permission = {"read": "s3:GetObject", "list": "s3:ListBucket", "write": "s3:PutObject"}[action]
    cause = (
        f"no AWS credentials were found, and the bucket does not give everyone {permission}"
        if fs.anon
        else f"the credentials are wrong or lack {permission}"
    )
    if action == "read":
        return f"either it does not exist, or {cause}. Without s3:ListBucket, S3 does not say which"
    return cause


def split_listing(fs: Any, root: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The details of the files at the top, and folders that hold the rest.

    One listing's pages must be fetched one after another, but several folders can be listed at once.
    """
    fs.connect()
    bucket, _, _ = fs.split_path(root)
    events = sync(fs.loop, fs.get_s3, bucket).meta.events
    # With the wildcard this comes before botocore's search for an error in the page, which parses all that is left.
    events.register_first("before-parse.*.ListObjectsV2", _parse_objects, unique_id=__name__)
    top = fs.ls(root, detail=True)
    folders = [info["name"] for info in top if info["type"] == "directory"]
    if len(folders) > MOST_FOLDERS:
        return [], [root]
    return [info for info in top if info["type"] == "file"], folders


def objects_under(fs: Any, folder: str) -> Iterator[dict[str, Any]]:
    """What `fs.find` gives, without its work on each object's parent folders. s3fs still retries each page."""
    bucket, key, _ = fs.split_path(folder)
    request = {"Bucket": bucket, "Prefix": f"{key}/" if key else "", **fs.req_kw}
    while True:
        page = fs.call_s3("list_objects_v2", **request)
        for each in page.get("Contents", []):
            yield each | {"name": f"{bucket}/{each['Key']}", "size": each["Size"]}
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def _parse_objects(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any) -> None:
    """Takes the objects out of a listing's page before botocore parses it, which is most of a listing's time.

    A page of any other form is left to botocore. obstore's listing would not do: it gives the folder marker `a/` as
    the file `a`, and fails on a key with `//`.
    """
    with suppress(ElementTree.ParseError, KeyError, TypeError, ValueError):
        page = ElementTree.fromstring(response_dict["body"])
        if objects := [_details(element) for element in page.findall(_CONTENTS)]:
            page[:] = [element for element in page if element.tag != _CONTENTS]
            response_dict["body"] = ElementTree.tostring(page)
            customized_response_dict["Contents"] = objects


def _details(element: ElementTree.Element) -> dict[str, Any]:
    texts = {child.tag: child.text or "" for child in element}
    return {"Key": texts[_KEY], "Size": int(texts[_SIZE]), "ETag": texts[_ETAG]}
