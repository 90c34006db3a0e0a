"""Gotify, Discord, Slack and Telegram, each as strict as its API's documentation."""

import http.server
import json
import re
import threading
from urllib.parse import parse_qs, urlsplit

GOTIFY_TOKEN, BOT_TOKEN, CHAT = "AppToken.1", "123456:bot_token-1", "-100123"
DISCORD_PATH, SLACK_PATH = "/api/webhooks/1/hook-token", "/services/T0/B0/hook-token"


def gotify(headers, body, _):
    if headers["X-Gotify-Key"] != GOTIFY_TOKEN:
        return 401, {
            "error": "Unauthorized",
            "errorCode": 401,
            "errorDescription": "you need to provide a valid access token",
        }
    if not body.get("message") or not isinstance(body.get("priority", 0), int):
        return 400, {"error": "Bad Request", "errorCode": 400, "errorDescription": "Field 'message' is required"}
    return 200, {"id": 1}


def discord(_, body, query):
    if not (body.get("content") or body.get("embeds")):
        return 400, {"message": "Cannot send an empty message", "code": 50006}
    if len(body.get("content", "")) > 2000:
        return 400, {"message": "Invalid Form Body", "code": 50035}
    return (200, {"id": "1"}) if query.get("wait") == ["true"] else (204, "")


def slack(_, body, __):
    return (200, "ok") if body.get("text") or body.get("blocks") else (400, "no_text")


def telegram(_, body, __):
    if str(body.get("chat_id")) != CHAT:
        return 400, {"ok": False, "error_code": 400, "description": "Bad Request: chat not found"}
    if not 1 <= len(body.get("text", "")) <= 4096:
        return 400, {"ok": False, "error_code": 400, "description": "Bad Request: message text is empty"}
    return 200, {"ok": True, "result": {}}


class Receivers(http.server.ThreadingHTTPServer):
    """`taken` has each kind's accepted bodies, and `tries` counts requests. While `status` is set, all get that."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.taken, self.tries, self.status = f"http://127.0.0.1:{self.server_port}", {}, 0, None
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body, place = self.rfile.read(int(self.headers["Content-Length"])), urlsplit(self.path)
        routes = {
            "/message": gotify,
            DISCORD_PATH: discord,
            SLACK_PATH: slack,
            f"/bot{BOT_TOKEN}/sendMessage": telegram,
        }
        route = routes.get(place.path)
        self.server.tries += 1
        if self.server.status or not route or not re.match("application/json", self.headers["Content-Type"]):
            status, answer = self.server.status or 404, ""
        else:
            status, answer = route(self.headers, json.loads(body), parse_qs(place.query))
        if status < 300:
            self.server.taken.setdefault(route.__name__, []).append(json.loads(body))
        self.send_response(status)
        self.end_headers()
        self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    def log_message(self, *_):
        pass
