import contextlib
import email
import email.policy
import hmac
import http.server
import json
import re
import socket
import socketserver
import ssl
import threading

import pytest
from harness import machines, until
from lab import pki


@pytest.fixture
def listen():
    servers = []

    def start(handler, context=None):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
        server.daemon_threads, server.received = True, []
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        servers.append(server)
        return f"127.0.0.1:{server.server_address[1]}", server.received

    yield start
    for server in servers:
        server.shutdown()


class Web(http.server.BaseHTTPRequestHandler):
    """Fails the first request to /flaky."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        first = self.path == "/flaky" and not self.server.received
        self.server.received.append((self.headers, body))
        self.send_response(503 if first else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mail(socketserver.StreamRequestHandler):
    """Knows no recipient named gone. With a context it offers STARTTLS."""

    context = None

    def answer(self, line):
        if line.startswith(b"DATA"):
            self.wfile.write(b"354 go on\r\n")
            raw = b"".join(iter(self.rfile.readline, b".\r\n"))
            self.server.received.append(email.message_from_bytes(raw, policy=email.policy.default))
        elif line.startswith(b"AUTH"):
            self.wfile.write(b"334 \r\n")
            return b"235 ok" if self.rfile.readline() == b"AGFkYQBodW50ZXIy\r\n" else b"535 no"
        elif line.startswith(b"RCPT TO:<gone@"):
            return b"550 no such user"
        hello = b"250-hello\r\n" + b"250-STARTTLS\r\n" * bool(self.context) + b"250 AUTH PLAIN"
        return {b"EHLO": hello, b"STAR": b"220 go on", b"QUIT": b"221 bye"}.get(line[:4], b"250 ok")

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        with contextlib.suppress(OSError):
            while line := self.rfile.readline():
                self.wfile.write(self.answer(line) + b"\r\n")
                if line.startswith(b"STARTTLS"):
                    self.request, self.context = self.context.wrap_socket(self.request, server_side=True), None
                    self.setup()


def check_relays(demo, listen, mail, context):
    (bare, bare_letters), (own, own_letters) = listen(Mail), listen(type("Offering", (Mail,), {"context": context}))

    def send(relay, status, **changes):
        channel = {key: value for key, value in (mail | changes).items() if value}
        demo.api("PUT", "/channels/relay", channel | {"url": f"smtp://{relay}", "events": []})
        return (demo.api("POST", "/channels/relay/test", status=status) or {}).get("detail")

    send(own, 204)
    assert "refused gone@example.com (550 no such user)" in send(own, 502, to=["gone@example.com", "ops@example.com"])
    assert len(own_letters) == 2
    assert "give the channel its certificate authority" in send(own, 502, authority=None)
    send(own, 204, authority=None, tls="none")
    assert "set the channel's tls to none" in send(bare, 502)
    assert "not delivered" in send(bare, 502, username=None, tls="required")
    # The stored password was entered for an encrypted connection.
    unencrypted = {key: value for key, value in mail.items() if key != "secret"} | {
        "url": f"smtp://{bare}",
        "tls": "none",
    }
    assert demo.api("PUT", "/channels/relay", unencrypted, 400)["field"] == "secret" and not bare_letters
    send(bare, 204, tls="none")


def test_people_hear_of_jobs_approvals_drift_and_ill_health_whatever_one_receiver_does(demo, listen):
    authority = pki.issue(None, "authority")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pki.issue(authority, "mail", names=["127.0.0.1"]).save(demo.folder / "mail"))
    (hook, hooks), (ntfy, pushes), (smtp, letters), (flaky, retries) = (
        listen(Web),
        listen(Web),
        listen(Mail, context),
        listen(Web),
    )
    silent = socket.create_server(("127.0.0.1", 0))
    mail = {
        "kind": "email",
        "from": "slipway@example.com",
        "to": ["ops@example.com"],
        "username": "ada",
        "secret": "hunter2",
        "authority": authority.certificate.decode(),
    }
    demo.api("PUT", "/settings/general", {"publicUrl": "https://slipway.example.com/"})
    for name, channel in {
        "asleep": {"kind": "ntfy", "url": f"http://127.0.0.1:{silent.getsockname()[1]}"},
        "hook": {"kind": "webhook", "url": f"http://{hook}", "secret": "hunter2"},
        "flaky": {"kind": "webhook", "url": f"http://{flaky}/flaky", "secret": "x", "events": ["job.succeeded"]},
        "phone": {"kind": "ntfy", "url": f"http://{ntfy}/ops", "secret": "tk_1", "events": ["cluster.unhealthy"]},
        "mail": mail | {"url": f"smtps://{smtp}", "events": ["approval.waiting"]},
    }.items():
        demo.cli("api", "PUT", f"/channels/{name}", "-f", "-", stdin=json.dumps(channel))
    demo.api("POST", "/channels/mail/test", status=204)
    assert letters.pop()["To"] == "ops@example.com"
    check_relays(demo, listen, mail, context)

    def heard(event):
        return until(lambda: [notice for _, body in hooks if (notice := json.loads(body))["event"] == event], event)

    spec = machines({"box": {"count": 1}}, approval="destructive")
    demo.apply(spec)
    assert heard("job.succeeded")[0]["url"] == "https://slipway.example.com/jobs/1"
    # The job has ended, and the next one runs, while that receiver still has not answered.
    with silent.accept()[0]:
        spec["pools"]["box"]["tags"] = ["more"]
        demo.apply(spec)
    stamp, signature = re.fullmatch(r"t=(\d+),v1=(\w+)", hooks[0][0]["X-Slipway-Signature"]).groups()
    assert signature == hmac.new(b"hunter2", stamp.encode() + b"." + hooks[0][1], "sha256").hexdigest()

    demo.by_hand("homelab-box-1", "POST", "/status/stop")
    demo.nodes(), demo.nodes()
    demo.signal_server()
    demo.cli("destroy", "homelab", "--confirm=homelab", status=1)
    heard("approval.waiting")
    # A kill may repeat a delivery, which then has the same ID.
    assert len({notice["id"] for notice in heard("cluster.drift")}) == 1
    headers, _ = until(lambda: pushes, "ntfy")[0]
    assert (headers["Title"], headers["Authorization"], headers["Priority"]) == (
        "homelab: it is not healthy",
        "Bearer tk_1",
        "high",
    )
    letter = until(lambda: letters, "the mail")[0]
    assert "second approval" in letter["Subject"] and "https://slipway.example.com/plans/" in letter.get_content()
    until(lambda: len(retries) >= 3, "the second try")
    assert retries[0][1] == retries[1][1] != retries[-1][1]

    metrics = demo.http("GET", "/api/v1/metrics").text
    for line in [
        'slipway_node_ready{cluster="homelab",node="box-1"} 0',
        'slipway_jobs{state="succeeded"} 2',
        "slipway_approvals_waiting 1",
        'slipway_cluster_drift_changes{cluster="homelab"} 1',
    ]:
        assert line in metrics.splitlines()
    assert "hunter2" not in json.dumps(demo.api("GET", "/channels")) + demo.cli("audit", "export").stdout
