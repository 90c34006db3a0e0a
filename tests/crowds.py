"""Clients and servers that misbehave, for the tests and the benchmarks."""

import contextlib
import http.client
import http.server
import socket
import ssl
import threading
from urllib.parse import urlsplit


def connect(demo):
    place = urlsplit(demo.env["SLIPWAY_URL"])
    return socket.create_connection((place.hostname, place.port), timeout=60)


def is_open(connection):
    connection.setblocking(False)
    try:
        return bool(connection.recv(1))
    except (BlockingIOError, ssl.SSLWantReadError):
        return True
    except OSError:
        return False


def send_and_drop(demo, path):
    with demo.trust.wrap_socket(connect(demo), server_hostname="127.0.0.1") as connection:
        head = f"GET /api/v1{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {demo.env['SLIPWAY_TOKEN']}\r\n\r\n"
        connection.sendall(head.encode())


@contextlib.contextmanager
def half_sent(demo, path, tokens, size):
    """A request with each token, whose body never comes."""
    with contextlib.ExitStack() as stack:
        connections = []
        for token in tokens:
            connections.append(stack.enter_context(demo.trust.wrap_socket(connect(demo), server_hostname="127.0.0.1")))
            head = f"POST /api/v1{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
            connections[-1].sendall(
                f"{head}Content-Type: application/json\r\nContent-Length: {size}\r\n\r\n{{".encode()
            )
        yield connections


@contextlib.contextmanager
def silent_connections(demo, count):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(connect(demo)) for _ in range(count)]


@contextlib.contextmanager
def pollers(demo, count):
    """Each keeps its connection by asking for /healthz once a second, and makes a new one when it is closed."""
    done, ready = threading.Event(), threading.Semaphore(0)

    def poll():
        connection = http.client.HTTPSConnection(
            urlsplit(demo.env["SLIPWAY_URL"]).netloc, context=demo.trust, timeout=60
        )
        first = True
        while first or not done.wait(1):
            try:
                connection.request("GET", "/healthz")
                connection.getresponse().read()
            except (OSError, http.client.HTTPException):
                connection.close()
            if first:
                ready.release()
            first = False
        connection.close()

    threads = [threading.Thread(target=poll) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
            ready.acquire()
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


class Site(http.server.ThreadingHTTPServer):
    """Answers a path with the bytes in `files`, or a redirect to the text there. On any other path it stalls."""

    daemon_threads = True

    def __init__(self, files=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.asked, self.stalled = files or {}, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.server.stalled.add(self)
            with contextlib.suppress(OSError):
                self.rfile.read()
            self.server.stalled.remove(self)
            return
        self.send_response(302 if isinstance(content, str) else 200)
        if isinstance(content, str):
            self.send_header("Location", content)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else b"")

    def log_message(self, *_):
        pass
