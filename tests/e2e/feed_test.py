"""Feeds: downloads, the cache and its formats, failures and credentials."""

import base64
import ctypes
import gzip
import json
import os
import struct
import threading
from pathlib import Path

import pytest

from support.feeds import CACHE_DIRECTORY, FeedServer, make_feed_handler, encode_lines, make_response_handler
from support.product import Bloomwall
from support.sandbox import mount_filesystem
from support.users import AS_USER, USER_HOME, SHARED_BINARY, add_user

OLD, OTHER, NEW = "203.0.113.17", "203.0.113.28", "203.0.113.39"
COMPRESSED_LIST = gzip.compress(encode_lines(*(f"198.18.{n // 256}.{n % 256}" for n in range(5000))))


@pytest.fixture
def web(cleanup):
    return FeedServer(cleanup)


def get_blocked_addresses(bloomwall, *source):
    """Returns the test addresses that the filter blocks, or that a --list in `source` does."""
    results = {key: bloomwall("check", key, *source, status=None) for key in (OLD, OTHER, NEW)}
    assert all(result.returncode in (0, 1) for result in results.values()), results
    return {key for key, result in results.items() if result.returncode == 0}


def get_cached_copy():
    (copy,) = (path for path in CACHE_DIRECTORY.iterdir() if not path.suffix)
    return copy


def test_reload_sends_conditional_request_and_applies_update(bloomwall, nic, web):
    bloomwall("attach", nic, web.add_route("/a", make_feed_handler(OLD)))
    initial_inode = get_cached_copy().stat().st_ino
    assert "keeping" not in bloomwall("reload").stderr
    assert web.requests[-1].headers["If-None-Match"]
    assert get_cached_copy().stat().st_ino == initial_inode
    web.add_route("/a", make_feed_handler(NEW))
    bloomwall("reload")
    assert get_blocked_addresses(bloomwall) == {NEW}


def test_last_modified_is_sent_back_unless_it_equals_date(bloomwall, web):
    date = "Mon, 01 Jan 2024 00:00:00 GMT"

    def respond_with_equal_date(request):
        request.date_time_string = lambda: date
        make_response_handler(encode_lines(OLD), Last_Modified=date)(request)

    for path, handler, expected_header in (
        ("/a", make_response_handler(encode_lines(OLD), Last_Modified=date), date),
        ("/b", respond_with_equal_date, None),
    ):
        for _ in range(2):
            bloomwall("check", OLD, "--list", web.add_route(path, handler))
        assert web.requests[-1].headers["If-Modified-Since"] == expected_header


FAULTS = {
    "status 500": (make_response_handler(encode_lines(NEW), status=500), "500"),
    "status 404": (make_response_handler(status=404), "404"),
    "partial content": (make_response_handler(encode_lines(NEW), status=206), "206"),
    "error page": (make_response_handler(b"<!DOCTYPE html>\n<html>\n<h1>Try later</h1>\n</html>\n"), "HTML"),
    "error line": (make_response_handler(b"Too many requests\n"), "error page"),
    "error in JSON": (make_response_handler(b'{"error": "bad key"}'), "JSON"),
    "truncated body": (make_response_handler(encode_lines(NEW), length=1000), "truncated"),
    "truncated chunked body": (
        make_response_handler(b"d\r\n" + encode_lines(NEW) + b"\r\n", length=None, Transfer_Encoding="chunked"),
        "truncated",
    ),
    "truncated body without length": (
        make_response_handler(encode_lines(NEW) + b"203.0.113.2", length=None),
        "truncated",
    ),
    "truncated body longer than the copy": (
        make_response_handler(encode_lines(*[NEW] * 9) + b"203.0.113.0/2", length=None),
        "truncated",
    ),
    "truncated archive": (make_response_handler(COMPRESSED_LIST[:-2000]), "truncated"),
    "truncated gzip encoding": (make_response_handler(COMPRESSED_LIST[:-2000], Content_Encoding="gzip"), "truncated"),
    "truncated gzip encoding without length": (
        make_response_handler(COMPRESSED_LIST[:-2000], length=None, Content_Encoding="gzip"),
        "truncated",
    ),
    "empty body": (make_response_handler(), "empty"),
    "only comments": (make_response_handler(b"# updated today\n"), "empty"),
    "/0 entry": (make_response_handler(encode_lines(NEW, "0.0.0.0/0")), "/0"),
    "closed connection": (lambda request: None, "nothing"),
    "too large": (make_response_handler(length=10**10), "limit"),
    "redirect loop": (make_response_handler(status=302, Location="/a"), "redirects"),
    "redirect to a file": (make_response_handler(status=302, Location="file:///run/other.list"), "redirects"),
    "redirect without location": (make_response_handler(status=302), "302"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_failed_download_keeps_cached_copy_and_updates_other_feeds(bloomwall, nic, web, fault):
    handler, cause = FAULTS[fault]
    Path("/run/other.list").write_bytes(encode_lines(NEW))
    url = web.add_route("/a", make_feed_handler(OLD, "198.51.100.200"))
    bloomwall("attach", nic, url, web.add_route("/b", make_feed_handler("198.51.100.9")))
    web.add_route("/a", handler)
    web.add_route("/b", make_feed_handler(OTHER))
    (message,) = (line for line in bloomwall("reload").stderr.splitlines() if "keeping" in line)
    assert cause in message.split(url)[1]
    assert get_blocked_addresses(bloomwall) == {OLD, OTHER}
    assert len(list(CACHE_DIRECTORY.iterdir())) == 4


def test_offline_attach_requires_cached_copy(bloomwall, nic, web):
    url = web.add_route("/a", make_feed_handler(OLD))
    bloomwall("attach", nic, url)
    bloomwall("detach")
    web.stop()
    assert "Connection refused" in bloomwall("attach", nic, url).stderr
    assert "no cached copy" in bloomwall.run_failing("load", url + "2")
    assert get_blocked_addresses(bloomwall) == {OLD}


def test_error_page_without_cached_copy_reports_one_remedy(bloomwall, nic, web):
    message = bloomwall.run_failing(
        "attach", nic, web.add_route("/a", make_feed_handler("<!DOCTYPE html>", "<html></html>"))
    )
    assert "no cached copy" in message and message.count("check the URL") == 1


def test_compressed_redirected_and_allowlist_feeds(bloomwall, nic, web):
    web.add_route("/b", make_response_handler(gzip.compress(encode_lines("203.0.113.0/24")), Content_Encoding="gzip"))
    bloomwall(
        "attach",
        nic,
        web.add_route("/a", make_response_handler(status=301, Location="/b")),
        "--allow",
        web.add_route("/c", make_response_handler(gzip.compress(encode_lines(OLD)))),
    )
    assert get_blocked_addresses(bloomwall) == {OTHER, NEW}


def test_compiled_image_as_feed(bloomwall, nic, web):
    bloomwall("compile", "-o", "image", web.add_route("/list", make_feed_handler(OLD)))
    image = Path("image").read_bytes()
    bloomwall(
        "attach", nic, web.add_route("/image", make_response_handler(gzip.compress(image), Content_Encoding="gzip"))
    )
    web.add_route("/image", make_response_handler(image[:-1]))
    assert "keeping" in bloomwall("reload").stderr
    assert get_blocked_addresses(bloomwall) == {OLD}


def test_feeds_download_in_parallel(bloomwall, nic, web):
    request_barrier = threading.Barrier(20, timeout=10)

    def wait_for_all_requests(request):
        request_barrier.wait()
        make_feed_handler(OLD)(request)

    bloomwall("attach", nic, *(web.add_route(f"/{n}", wait_for_all_requests) for n in range(request_barrier.parties)))


@pytest.mark.parametrize("suffix", ["", ".json"])
def test_damaged_cache_is_repaired(bloomwall, web, suffix):
    url = web.add_route("/a", make_feed_handler(OLD, OTHER))
    assert get_blocked_addresses(bloomwall, "--list", url) == {OLD, OTHER}
    os.truncate(get_cached_copy().with_suffix(suffix), len(OLD) + 1)
    assert get_blocked_addresses(bloomwall, "--list", url) == {OLD, OTHER}
    assert web.requests[-1].headers["If-None-Match"]


def read_metadata():
    return json.loads(get_cached_copy().with_suffix(".json").read_text())


def test_etag_with_arbitrary_bytes_is_sent_back(bloomwall, web):
    etag = '"\x01\\\x7f\x80\xc3\xff' + "\xe9" * 240 + '"'
    url = web.add_route("/a", make_response_handler(encode_lines(OLD), ETag=etag))
    for _ in range(2):
        bloomwall("check", OLD, "--list", url)
    assert web.requests[-1].headers["If-None-Match"] == read_metadata()["etag"] == etag


@pytest.mark.parametrize(
    "member, value",
    [("format", 2), ("entries", 7), ("confirmed_at", 1), pytest.param("etag", "\u20ac" * 999, id="etag")],
)
def test_modified_metadata_is_not_trusted(bloomwall, web, member, value):
    url = web.add_route("/a", make_feed_handler(OLD))
    bloomwall("check", OLD, "--list", url)
    get_cached_copy().with_suffix(".json").write_text(json.dumps({**read_metadata(), member: value}))
    web.add_route("/a", make_response_handler(status=500))
    assert "may be damaged" in bloomwall("check", OLD, "--list", url).stderr
    assert web.requests[-1].headers["If-None-Match"] is None


def compute_xxh3(data, seed=0):
    hash_function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    hash_function.restype = ctypes.c_uint64
    return hash_function(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(seed))


def test_binary_metadata_of_version_0_1_0_is_migrated(bloomwall, monkeypatch, web):
    etag, last_modified = '"caf\xe9"', "Mon, 01 Jan 2024 00:00:00 GMT"
    url = web.add_route("/a", make_feed_handler(OLD, OTHER))
    bloomwall("check", OLD, "--list", url)
    copy = get_cached_copy()
    copy.with_suffix(".json").unlink()
    fields = struct.pack("<Q256s64s", 2, etag.encode("latin-1"), last_modified.encode())
    record = copy.with_suffix(".record")
    record.write_bytes(fields + struct.pack("<Q", compute_xxh3(fields, compute_xxh3(copy.read_bytes()))))
    os.utime(record, (0, 1_700_000_000))
    monkeypatch.setenv("TZ", "UTC")

    web.add_route("/a", make_response_handler())
    message = bloomwall("check", OLD, "--list", url).stderr
    assert "is empty" in message and "cached copy of 2023-11-14 22:13" in message

    web.add_route("/a", make_response_handler(status=304))
    assert get_blocked_addresses(bloomwall, "--list", url) == {OLD, OTHER}
    for request in web.requests[1:]:
        assert (request.headers["If-None-Match"], request.headers["If-Modified-Since"]) == (etag, last_modified)
    assert not record.exists()
    assert read_metadata().items() >= {"format": 1, "entries": 2, "etag": etag, "last_modified": last_modified}.items()


def test_full_disk_keeps_cached_copy(bloomwall, web):
    CACHE_DIRECTORY.mkdir()
    mount_filesystem("tmpfs", CACHE_DIRECTORY, "size=32k")
    url = web.add_route("/a", make_feed_handler(OLD))
    bloomwall("check", OLD, "--list", url)
    web.add_route("/a", make_feed_handler(*[NEW] * 10000))
    assert "No space" in bloomwall("check", OLD, "--list", url).stderr


def test_certificates_are_verified(bloomwall, cleanup, monkeypatch, web):
    tls_server, mismatched_server = FeedServer(cleanup, "127.0.0.1"), FeedServer(cleanup, "127.0.0.2")
    url = tls_server.add_route("/a", make_feed_handler(OLD))
    assert "certificate" in bloomwall.run_failing("check", OLD, "--list", url)

    monkeypatch.setenv("CURL_CA_BUNDLE", str(tls_server.certificate))
    assert get_blocked_addresses(bloomwall, "--list", url) == {OLD}
    downgrade = tls_server.add_route(
        "/b", make_response_handler(status=302, Location=web.add_route("/a", make_feed_handler(OLD)))
    )
    assert "less safe" in bloomwall.run_failing("check", OLD, "--list", downgrade)

    monkeypatch.setenv("CURL_CA_BUNDLE", str(mismatched_server.certificate))
    assert "certificate" in bloomwall.run_failing(
        "check", OLD, "--list", mismatched_server.add_route("/a", make_feed_handler(OLD))
    )
    assert not web.requests and not mismatched_server.requests


def test_credentials_are_sent_only_to_their_server(bloomwall, cleanup, nic, web):
    secrets = ["alice", "hunter2", "k3y", "9f8e7d6c5b4a39281706f5e4"]
    path = f"/{secrets[3]}/a"
    mirror = FeedServer(cleanup)
    url = (
        web.add_route(
            path,
            make_response_handler(status=302, Location=mirror.add_route("/m", make_feed_handler(OLD))),
            user="alice:hunter2@",
        )
        + "?key=k3y"
    )
    results = [bloomwall("attach", nic, url)]
    assert web.requests[0].headers["Authorization"].split()[1] == (base64.b64encode(b"alice:hunter2").decode())
    assert web.requests[0].path == f"{path}?key=k3y"
    assert not {"Authorization", "Referer"} & set(mirror.requests[0].headers)

    for handler in (
        make_response_handler(status=401),
        make_response_handler(status=302, Location=f"bad://{secrets[3]}?k3y"),
        make_response_handler(f"<h1>No {path}?key=k3y for alice</h1>\n".encode() * 9),
    ):
        web.add_route(path, handler)
        results.append(bloomwall("reload"))
    results += [
        bloomwall("status"),
        bloomwall("status", "--json"),
        bloomwall("check", OLD),
        bloomwall("compile", "-o", "image", url),
        bloomwall("attach", nic, url + "2", status=2),
        *(bloomwall(command, url, status=2) for command in ("attach", "check", "replay", "add")),
        bloomwall("load", url.replace("hunter2", "hunter2/#"), status=2),
        bloomwall("load", url.replace("alice:hunter2", "127.0.0.1:1/hunter2"), status=2),
        bloomwall("load", url.replace("http", "htp"), status=2),
    ]
    output = "".join(result.stdout + result.stderr for result in results)
    output += Path("image").read_text(errors="replace")
    for root in "/run/bloomwall", "/var/lib/bloomwall":
        for file in Path(root).rglob("*"):
            assert not file.stat().st_mode & 0o077, file
    assert not [secret for secret in secrets if secret in output], output


def test_feed_works_without_root(bloomwall, web):
    url = web.add_route("/a", make_feed_handler(OLD))
    add_user()
    Bloomwall(SHARED_BINARY)("check", OLD, "--list", url, **AS_USER)
    Bloomwall(SHARED_BINARY)("compile", "-o", "image", url, **AS_USER)
    assert get_blocked_addresses(bloomwall, "--list", USER_HOME / "image") == {OLD}
    assert not CACHE_DIRECTORY.exists()
