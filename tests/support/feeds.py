"""An HTTP server on the test's loopback interface, with a configurable handler for each path."""

import http.server
import ssl
import threading
import zlib
from pathlib import Path

from support.system import TIMEOUT_SECONDS, run_command

CACHE_DIRECTORY = Path("/var/lib/bloomwall/feeds")


def encode_lines(*lines):
    return "".join(f"{line}\n" for line in lines).encode()


def make_response_handler(body=b"", status=200, length=True, **headers):
    """Returns a handler for a fixed response. `length` is the Content-Length: True for len(body), None to omit it."""

    def handle_request(request):
        request.send_response(status)
        if length is not None:
            request.send_header("Content-Length", len(body) if length is True else length)
        for name, value in headers.items():
            request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        request.wfile.write(body)

    return handle_request


def make_feed_handler(*lines):
    """Returns a handler that serves `lines` with an ETag, and responds 304 to a matching If-None-Match."""
    body = encode_lines(*lines)
    etag = f'"{zlib.crc32(body)}"'

    def handle_request(request):
        is_not_modified = request.headers["If-None-Match"] == etag
        (make_response_handler(status=304) if is_not_modified else make_response_handler(body, ETag=etag))(request)

    return handle_request


def make_certificate(stem, address):
    """Writes a self-signed certificate for `address` to STEM.pem and its key to STEM.key. Returns the former."""
    run_command(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        f"subjectAltName=IP:{address}",
        "-keyout",
        f"{stem}.key",
        "-out",
        f"{stem}.pem",
    )
    return Path(f"{stem}.pem").resolve()


class FeedRequestHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        self.server.routes.get(self.path.split("?")[0], make_response_handler(status=404))(self)

    def log_message(self, *arguments):
        pass


class FeedServer(http.server.ThreadingHTTPServer):
    """`routes` maps a path to its handler. With `tls_address`, serves HTTPS with a certificate for that address."""

    request_queue_size = 64

    def __init__(self, cleanup, tls_address=None, port=0, address="127.0.0.1"):
        super().__init__((address, port), FeedRequestHandler)
        self.routes, self.requests = {}, []
        self.stopped = threading.Event()
        self.scheme = "https" if tls_address else "http"
        if tls_address:
            self.certificate = make_certificate(self.server_port, tls_address)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, self.certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        cleanup.callback(self.stop)

    def server_bind(self):
        """Skips the base class's DNS lookup of the host name."""
        http.server.socketserver.TCPServer.server_bind(self)
        self.server_port = self.server_address[1]

    def handle_error(self, request, address):
        """Ignores errors, because the tests make clients disconnect early."""

    def add_route(self, path, handler, user=""):
        """Sets the handler for `path`, and returns its URL. `user` is a prefix such as "name:password@"."""
        self.routes[path] = handler
        return f"{self.scheme}://{user}127.0.0.1:{self.server_port}{path}"

    def stall_response(self, request):
        self.stopped.wait(TIMEOUT_SECONDS)

    def count_requests(self, path):
        return sum(request.path == path for request in self.requests)

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()
