"""obstore reads as botocore would. A relay in front of MinIO shows which client sent what."""

import gzip
import http.client
import re
import ssl
import subprocess
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

import boto3
import pytest
from fsspec.config import conf
from s3fs import S3FileSystem

from tests.helpers import program
from wordsight import WordsightError
from wordsight.io import files, s3, s3_bulk

CONTENT = {f"{number}.png": b"x" * number for number in range(s3_bulk.FEWEST_OBJECTS + 4)}
NAMES = list(CONTENT)


class Request(NamedTuple):
    path: str
    headers: http.client.HTTPMessage

    @property
    def by_obstore(self):
        return "botocore" not in self.headers["User-Agent"].lower()

    @property
    def signer(self):
        """The access key and the region."""
        found = re.search(r"Credential=([^/]+)/\d+/([^/]+)/", self.headers.get("Authorization", ""))
        return found and found.groups()


class Relay(BaseHTTPRequestHandler):
    """Passes requests to MinIO, unless the server's `answer` gives a status, headers and a body for them."""

    def do_GET(self):
        self.server.requests.append(request := Request(self.path, self.headers))
        status, headers, body = self.server.answer(request) or self.relayed()
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body), "Connection": "close"}).items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def relayed(self):
        connection = http.client.HTTPConnection(self.server.minio)
        connection.request("GET", re.sub("^http://[^/]+", "", self.path), headers=dict(self.headers))
        with connection.getresponse() as reply:
            return reply.status, dict(reply.getheaders()), reply.read()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


def forget_clients():
    S3FileSystem.clear_instance_cache()
    s3.has_credentials.cache_clear()


@pytest.fixture(scope="module")
def client(minio):
    return boto3.Session().client("s3", endpoint_url=minio.environment["AWS_ENDPOINT_URL"])


@pytest.fixture(scope="module")
def folder(client):
    client.create_bucket(Bucket=(bucket := uuid.uuid4().hex))
    for name, data in CONTENT.items():
        client.put_object(Bucket=bucket, Key=f"set/{name}", Body=data)
    return f"s3://{bucket}/set"


@pytest.fixture
def relay(minio, folder, monkeypatch, tmp_path):
    """Clients that are made during the test go through it, and find their profiles in `tmp_path / "config"`."""
    with Server(("127.0.0.1", 0), Relay) as server:
        server.minio = urlsplit(minio.environment["AWS_ENDPOINT_URL"]).netloc
        server.url, server.requests, server.answer = f"http://127.0.0.1:{server.server_port}", [], lambda _: None
        monkeypatch.setitem(conf, "s3", {"endpoint_url": server.url})
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
        forget_clients()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    forget_clients()


@pytest.fixture
def keys(minio, folder, monkeypatch):
    """MinIO's access key and secret, which are taken out of the environment."""
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    for name in names:
        monkeypatch.delenv(name)
    return [minio.environment[name] for name in names]


def read_by_obstore(relay, folder):
    """The requests that obstore sent, once it has read every file but one."""
    relay.requests.clear()
    assert files.read_many(folder, NAMES) == list(CONTENT.values())
    sent = [request for request in relay.requests if request.by_obstore]
    assert len(sent) == len(NAMES) - 1
    assert len({request.path for request in relay.requests if not request.by_obstore}) == 1
    return sent


def canned(request):
    """The file, as a server that checks nothing would give it."""
    return 200, {"ETag": '"1"', "Last-Modified": "Mon, 05 Jan 2026 10:00:00 GMT"}, CONTENT[request.path.split("/")[-1]]


def test_a_profile_gives_the_keys_and_the_region(relay, folder, keys, monkeypatch, tmp_path):
    profile = "[profile lab]\naws_access_key_id = {}\naws_secret_access_key = {}\nregion = eu-west-2"
    (tmp_path / "config").write_text(profile.format(*keys))
    monkeypatch.setenv("AWS_PROFILE", "lab")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert {request.signer for request in read_by_obstore(relay, folder)} == {(keys[0], "eu-west-2")}


def test_a_roles_credentials_are_renewed_between_batches(relay, folder, keys, monkeypatch, tmp_path):
    # The shortest that a role can last is 900 seconds. To botocore, all but 30 of those have passed.
    monkeypatch.setattr("botocore.credentials.total_seconds", lambda left: left.total_seconds() - 870)
    profiles = (
        "[profile lab]\naws_access_key_id = {}\naws_secret_access_key = {}\n"
        "[profile role]\nsource_profile = lab\nrole_arn = arn:aws:iam::123456789012:role/reader\nduration_seconds = 900"
    )
    (tmp_path / "config").write_text(profiles.format(*keys))
    monkeypatch.setenv("AWS_PROFILE", "role")
    [first], [second] = ({request.signer[0] for request in read_by_obstore(relay, folder)} for _ in range(2))
    assert len({first, second, keys[0]}) == 3


def test_variables_that_botocore_passes_over_change_nothing(relay, folder, keys, monkeypatch):
    variables = {
        "AWS_ACCESS_KEY_ID": "other",
        "AWS_SECRET_ACCESS_KEY": "other",
        "AWS_SESSION_TOKEN": "other",
        "AWS_ENDPOINT_URL_S3": f"{relay.url}/other",
        "AWS_SKIP_SIGNATURE": "true",
        "AWS_REQUEST_PAYER": "true",
        "ALL_PROXY": relay.url,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for request in read_by_obstore(relay, folder.replace("://", "://{}:{}@".format(*keys))):
        assert request.path.startswith("/") and "x-amz-request-payer" not in request.headers


def test_without_credentials_requests_go_unsigned(relay, folder, keys):
    relay.answer = canned
    assert {request.signer for request in read_by_obstore(relay, folder)} == {None}


def test_a_bucket_is_followed_to_its_own_region(relay, folder):
    moved = 301, {"x-amz-bucket-region": "eu-west-2"}, b"<Error><Code>PermanentRedirect</Code></Error>"
    relay.answer = lambda request: None if request.signer[1] == "eu-west-2" else moved
    read_by_obstore(relay, folder)


def test_the_requester_pays_if_s3fs_is_told_to(relay, folder):
    conf["s3"] |= {"requester_pays": True, "s3_additional_kwargs": {"RequestPayer": "requester"}}
    assert {request.headers["x-amz-request-payer"] for request in read_by_obstore(relay, folder)} == {"requester"}


def test_a_proxy_and_the_addressing_style_are_followed(relay, folder, monkeypatch, tmp_path):
    (tmp_path / "config").write_text("[default]\ns3 =\n  addressing_style = virtual")
    conf["s3"]["endpoint_url"] = f"http://localhost:{relay.server_port}"
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")
    relay.answer = canned
    start = f"http://{urlsplit(folder).netloc}.localhost:{relay.server_port}/set/"
    assert all(request.path.startswith(start) for request in read_by_obstore(relay, folder))


def test_a_private_certificate_authority_is_trusted(relay, folder, monkeypatch, tmp_path):
    def certify(name, *options):
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        named = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*command, *named, *options], cwd=tmp_path, check=True, capture_output=True)

    program("openssl")
    certify("authority", "-addext", "keyUsage=keyCertSign")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", "-CA", "authority.pem", "-CAkey", "authority.key", *extensions)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    relay.socket = context.wrap_socket(relay.socket, server_side=True)
    conf["s3"]["endpoint_url"] = relay.url.replace("http", "https")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    read_by_obstore(relay, folder)


def test_a_request_that_obstore_cannot_copy_is_left_to_s3fs(relay, folder):
    conf["s3"]["s3_additional_kwargs"] = {"ExpectedBucketOwner": "123456789012"}
    assert files.read_many(folder, NAMES) == list(CONTENT.values())
    assert not any(request.by_obstore for request in relay.requests)


def test_s3fs_reads_what_obstore_fails_to(relay, folder):
    relay.answer = lambda request: (503, {}, b"") if request.by_obstore and request.path.endswith("7.png") else None
    assert files.read_many(folder, NAMES) == list(CONTENT.values())


def test_keys_that_obstore_would_rewrite_are_asked_for_as_they_are(relay, folder):
    """MinIO cannot hold such keys, though S3 can."""
    odd = ["a//1.png", "/2.png", "./3.png", "../4.png", "a/../5.png", "a\t/6.png"]
    relay.answer = canned
    assert [len(data) for data in files.read_many(folder, [*odd, *NAMES])[:6]] == [1, 2, 3, 4, 5, 6]
    asked = {request.path.partition("/set/")[2] for request in relay.requests}
    assert asked == {name.replace("\t", "%09") for name in [*odd, *NAMES]}


def test_a_missing_file_and_a_refusal_are_explained_without_the_secret(relay, folder, keys):
    keyed = folder.replace("://", "://{}:{}@".format(*keys))
    with pytest.raises(WordsightError, match="was listed, but has gone") as missing:
        files.read_many(keyed, ["missing.png", *NAMES])
    denied = 403, {}, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
    relay.answer = lambda request: denied if request.path.endswith("/3.png") else None
    with pytest.raises(files.Denied, match="s3:GetObject") as refused:
        files.read_many(keyed, NAMES)
    assert keys[1] not in f"{missing.value}{refused.value}"


def test_odd_names_are_listed_with_their_etags_and_read_as_they_are_stored(relay, folder, client):
    bucket = urlsplit(folder).netloc
    names = [
        "a b",
        "a+b",
        "a%20b",
        "a%2Fb",
        "100%",
        "é/e\u0301/日本",
        " x /y ",
        ".a/..b",
        "a&<b>\"'",
        "#?=;,",
        "~*[]\\",
    ]
    content = {f"{name}{ending}": name.encode() for name in names for ending in ("", ".png")}
    content |= {"empty": b"", "packed": gzip.compress(b"text")}
    expected = {}
    for name, data in content.items():
        encoding = {"ContentEncoding": "gzip"} if name == "packed" else {}
        etag = client.put_object(Bucket=bucket, Key=f"odd/{name}", Body=data, **encoding)["ETag"]
        expected[name] = len(data), f"{len(data)}:{etag}"
    for marker in ("odd/", "odd/é/", "odd/folder.png/"):
        client.put_object(Bucket=bucket, Key=marker)
    uri = f"s3://{bucket}/odd"
    assert files.walk(uri) == expected and files.walk(uri, large=True) == expected
    assert files.read_many(uri, list(content)) == list(content.values())
    assert sum(request.by_obstore for request in relay.requests) == len(content) - 1


def test_a_listing_goes_past_its_first_page(relay, folder, client):
    bucket, names = urlsplit(folder).netloc, [f"a/{number} +.png" for number in range(1003)]
    files.concurrently(lambda name: client.put_object(Bucket=bucket, Key=f"many/{name}"), names, 4)
    by_botocore = files.walk(f"s3://{bucket}/many")
    assert set(by_botocore) == set(names) and files.walk(f"s3://{bucket}/many", large=True) == by_botocore


@pytest.mark.parametrize("namespace", [' xmlns="http://s3.amazonaws.com/doc/2006-03-01/"', ""])
@pytest.mark.parametrize("etag", ["<ETag>&quot;1&quot;</ETag>", ""])
def test_a_page_of_any_form_is_listed_as_botocore_lists_it(relay, folder, namespace, etag):
    names = ["a//b.png", "./c.png", "../d.png"]
    details = f"<LastModified>2026-01-05T10:00:00.000Z</LastModified>{etag}<Size>1</Size>"
    objects = "".join(f"<Contents><Key>set/{name}</Key>{details}</Contents>" for name in names)
    relay.answer = lambda _: (200, {}, f"<ListBucketResult{namespace}>{objects}</ListBucketResult>".encode())
    by_botocore = files.walk(folder)
    assert set(by_botocore) == set(names) and files.walk(folder, large=True) == by_botocore
