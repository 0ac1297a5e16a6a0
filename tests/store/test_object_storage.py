"""Lost replies, locks and narrow permissions."""

import http.client
import json
import os
import shlex
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import boto3
import pytest
from fsspec.config import conf

from infra.local import BIN
from tests.helpers import FAST, QUICK, ROOT, save_image, write
from tests.stores import Clock, Counter, image, night, teach, use_mean_colour
from tests.test_docs import blocks
from wordsight import WordsightError, load
from wordsight.schemas.records import Dated
from wordsight.store import aliases, lock, pointers, registry, weights
from wordsight.store.store import Store, dump, now


class Relay(BaseHTTPRequestHandler):
    """Passes requests to MinIO. When a conditional write is stored, the server's `loses` may answer 500 instead."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        connection = http.client.HTTPConnection(self.server.minio)
        connection.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
        reply = connection.getresponse()
        status, headers, body = reply.status, reply.getheaders(), reply.read()
        connection.close()
        conditional = "If-Match" in self.headers or "If-None-Match" in self.headers
        if conditional and status == 200 and self.server.loses(self.path):
            status, headers, body = 500, [("Content-Length", "0")], b""
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_DELETE = relay
    protocol_version = "HTTP/1.1"


@pytest.fixture
def relay(minio, bucket, monkeypatch):
    """`direct` is a store with three versions. Any store opened afterwards goes through the relay."""
    use_mean_colour(monkeypatch)
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.minio, server.direct = urlsplit(minio.environment["AWS_ENDPOINT_URL"]).netloc, Store(bucket)
        for _ in range(3):
            night(server.direct)
        monkeypatch.setitem(conf, "s3", {"endpoint_url": f"http://127.0.0.1:{server.server_port}"})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_write_whose_reply_is_lost_is_applied_once(relay, bucket):
    lost = []

    def loses(path):
        if loses_it := path.endswith(".json") and len(lost) < 10:
            lost.append(path)
        return loses_it

    relay.loses, store = loses, Store(bucket)
    assert pointers.rollback(store).model == load(bucket).version == "v2"
    assert pointers.promote(store, "v3").model == "v3" and aliases.read(store).history == ["v1", "v2"]
    assert teach(store, "ana", "my mug", "green").version == "v4"
    assert [version.model for version in registry.versions(store)] == ["v1", "v2", "v3", "v4"]
    assert aliases.read(store, "ana").history == [] and len(lost) == 4


def test_a_lost_reply_is_recognised_after_another_writer_has_followed(relay, bucket):
    def follow_once(_path):
        relay.loses = lambda _path: False
        return pointers.promote(relay.direct, "v1")

    relay.loses = follow_once
    assert pointers.rollback(Store(bucket)).model == "v2"
    pointer = aliases.read(relay.direct)
    assert (pointer.model, pointer.history) == ("v1", ["v1", "v2"])


@pytest.fixture
def other_store():
    return Store(f"memory://{uuid.uuid4().hex}")


@pytest.mark.parametrize("content", [b"", dump(Dated(holder="a" * 32, created="2999-01-01T00:00:00+00:00"))])
def test_a_waiter_gives_up_and_leaves_the_holders_lock(other_store, monkeypatch, content):
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.3)
    other_store.write(".lock", content)
    with pytest.raises(WordsightError, match=".lock stayed locked"):
        other_store.update("x.json", Counter, lambda _: Counter(n=1))
    assert other_store.read(".lock") == content and other_store.record("x.json", Counter) is None


def test_waiters_take_turns_after_a_holder_has_crashed(other_store, monkeypatch):
    other_store.write(".lock", dump(Dated(holder="a" * 32, created=now())))
    other_store.write("x.json", dump(Counter(n=0)))
    Clock(monkeypatch).days += 1
    arguments = ("x.json", Counter, lambda record: Counter(n=record.n + 1))
    threads = [threading.Thread(target=other_store.update, args=arguments) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert other_store.record("x.json", Counter).n == 4 and ".lock" not in other_store.list("")


def test_a_holder_that_stalled_neither_writes_nor_removes_the_next_lock(other_store, monkeypatch):
    clock, next_holder = Clock(monkeypatch), lock.held(other_store)

    def stall(_):
        clock.days += 1
        next_holder.__enter__()
        return Counter(n=1)

    with pytest.raises(WordsightError, match="lapsed"):
        other_store.update("x.json", Counter, stall)
    assert other_store.record("x.json", Counter) is None and ".lock" in other_store.list("")


def test_a_lock_whose_reply_is_lost_is_held(other_store, monkeypatch):
    put = other_store.fs.pipe_file

    def lands_twice(path, data, **options):
        put(path, data, **options)
        put(path, data, **options)

    monkeypatch.setattr(lock, "WAIT_SECONDS", 0)
    monkeypatch.setattr(other_store.fs, "pipe_file", lands_twice)
    other_store.update("x.json", Counter, lambda _: Counter(n=1))
    assert list(other_store.list("")) == ["x.json"]


READER = """
import json, sys, pytest, wordsight
from tests.stores import use_mean_colour
from wordsight.cli.ask import find_views
from wordsight.store import weights

use_mean_colour(pytest.MonkeyPatch())
store, digest = sys.argv[1:]
model = wordsight.load(store, alias="ana")
scene = model.look(find_views([f"{store}/red.png", f"{store}/green.png"]))
answers = [scene.resolve("my mug")["index"][0], len(model.search("red", 3)), weights.read(model.store, digest).decode()]
load_bo = lambda: wordsight.load(store, alias="bo")
for refused in (load_bo, lambda: model.store.list(""), lambda: model.forget(user="ana")):
    with pytest.raises(wordsight.WordsightError) as error:
        refused()
    answers.append(str(error.value))
print(json.dumps(answers))
"""


def test_get_object_alone_is_enough_to_load_look_and_search_without_credentials(minio, monkeypatch, tmp_path):
    use_mean_colour(monkeypatch)
    client, name = boto3.client("s3"), uuid.uuid4().hex
    client.create_bucket(Bucket=name)
    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{name}/*"}
    # MinIO answers 404 for a missing key, where AWS answers 403.
    like_aws = rule | {"Effect": "Deny", "Resource": f"arn:aws:s3:::{name}/store/aliases/bo.json"}
    client.put_bucket_policy(Bucket=name, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule, like_aws]}))
    night(store := Store(f"s3://{name}/store"))
    teach(store, "ana", "my mug", "green")
    digest = weights.remembered(store, "key", lambda: b"weights")
    for colour in ("red", "green"):
        write(f"{store.uri}/{colour}.png", save_image(tmp_path / "x.png", image(colour)).read_bytes())

    for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", READER, store.uri, digest], cwd=ROOT)
    *answers, missing, listing, writing = json.loads(output)
    assert answers == [1, 3, "weights"]
    assert "aliases/bo.json" in missing and "either it does not exist" in missing
    assert "s3:ListBucket" in listing and "no AWS credentials were found" in writing


@pytest.mark.slow
def test_the_nightly_walk_through_runs_with_its_own_policy_and_no_more(minio, tiny, tmp_path, monkeypatch):
    page, client, name = (ROOT / "docs/walkthroughs.md").read_text(), boto3.client("s3"), uuid.uuid4().hex
    [policy], [script] = (blocks(page.replace("my-bucket", name), language) for language in ("json", "bash"))
    client.create_bucket(Bucket=name)
    tiny.copy(f"s3://{name}/input", ["images", "descriptions.csv"])
    policy = json.loads(policy)
    policy["Statement"] = [rule | {"Principal": "*"} for rule in policy["Statement"]]
    client.put_bucket_policy(Bucket=name, Policy=json.dumps(policy))

    monkeypatch.setenv("FSSPEC_S3_ANON", "true")
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    script = script.replace("wordsight run", shlex.join(["wordsight", "run", FAST, *QUICK, *tiny.settings]))
    first = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert first.returncode == 0 and "Published v1." in first.stdout and "Removed 0 files" in first.stdout, first.stderr
    elsewhere = script.replace(f"{name}/store", f"{name}/input")
    assert subprocess.run(["sh", "-c", elsewhere], cwd=tmp_path, capture_output=True).returncode == 1
