import json
import os
import re
import signal

import jsonschema
import pytest
from harness import PASSWORD, cookie_of, serve
from lab import pki


@pytest.mark.demo("--first-run")
def test_the_first_admin_needs_the_printed_code_and_sessions_resist_forgery(demo):
    assert "ok       store" in demo.cli("doctor").stdout

    def call(method, path, body=None, **headers):
        return demo.http(
            method,
            f"/api/v1{path}",
            body,
            {key.replace("_", "-"): value for key, value in headers.items()},
            token=False,
        )

    admin = {"code": demo.details["setupCode"], "username": "ada", "password": PASSWORD}
    assert (
        call("GET", "/session").json["setupRequired"] and call("POST", "/setup", admin | {"code": "0000"}).status == 403
    )
    assert "12 to 1024" in call("POST", "/setup", admin | {"password": "short"}).json["detail"]
    made = call("POST", "/setup", admin)
    assert made.status == 201 and call("POST", "/setup", admin | {"username": "eve"}).status == 409
    assert {"Secure", "HttpOnly", "SameSite=Strict"} <= set(made.getheader("Set-Cookie").split("; "))

    session, token = cookie_of(made), {"name": "ci"}
    proof = session | {"X_CSRF_Token": made.json["csrfToken"]}
    assert call("POST", "/tokens", token, **session).status == 403
    assert call("POST", "/tokens", token, **proof, Origin="https://elsewhere.example").status == 403
    assert call("POST", "/tokens", token, **proof, Sec_Fetch_Site="same-site").status == 403
    assert call("POST", "/tokens", token, **proof, Content_Type="text/plain").status == 415
    issued = call("POST", "/tokens", token, **proof).json
    assert call("GET", "/clusters", Authorization=f"Bearer {issued['token']}").json == []
    assert call("GET", "/clusters", Cookie=f"__Host-slipway={issued['token']}").status == 401
    assert call("DELETE", f"/tokens/{issued['id']}", **proof).status == 204
    assert call("GET", "/clusters", Authorization=f"Bearer {issued['token']}").status == 401

    other = cookie_of(call("POST", "/session", {"username": "Ada", "password": PASSWORD}))
    assert call("PUT", "/password", {"current": PASSWORD, "password": PASSWORD * 2}, **proof).status == 204
    assert call("GET", "/clusters", **other).status == 401
    statuses = [call("POST", "/session", {"username": "ada", "password": PASSWORD}).status for _ in range(11)]
    assert statuses == [401] * 10 + [429]
    trail = {(entry["action"], entry["outcome"]) for entry in call("GET", "/audit", **session).json}
    assert trail >= {
        ("user.setup", "ok"),
        ("user.setup", "refused"),
        ("token.create", "ok"),
        ("token.revoke", "ok"),
        ("session.open", "refused"),
        ("user.password", "ok"),
    }
    assert call("DELETE", "/session", **proof).status == 204 and call("GET", "/audit", **session).status == 401


def test_the_api_is_as_its_openapi_document_says(demo, stuck):
    document = demo.http("GET", "/api/v1/openapi.json", token=False).json
    resolver = jsonschema.RefResolver.from_schema(document)
    job = stuck
    assert demo.cli("apply", "homelab", "--yes", status=1).stderr.count("one job at a time") == 1
    demo.cancel(job)
    demo.api("POST", "/plans", {"cluster": "homelab"})

    for template, operations in document["paths"].items():
        name = "lab" if "/sites/" in template else "admin" if "/users/" in template else "homelab"
        path = template.format(
            name=name,
            node="cp-9",
            host="pve9",
            id=3 if "/plans/" in template else 1,
            kind="cilium" if "/addons/" in template else "kubeconfig",
        )
        for method, operation in operations.items():
            if operation["x-role"] != "none":
                refusal = demo.http(method.upper(), path, token=False)
                assert (refusal.status, refusal.getheader("Content-Type")) == (401, "application/problem+json"), path
            if content := method == "get" and operation["responses"]["200"]["content"].get("application/json"):
                response = demo.http("GET", f"{path}?subnet=127.10.0.0/24&gateway=127.10.0.1&service=etcd")
                # These need a cluster that runs, and have tests that build one.
                if re.search("/outputs/|/snapshots/|/nodes/|/ssh|/backups/", template):
                    assert response.status == 404, response.text
                    continue
                assert response.status == 200, response.text
                jsonschema.validate(response.json, content["schema"], resolver=resolver)

    whole = demo.http("GET", f"/api/v1/jobs/{job}/events").text
    ids = [int(number) for number in re.findall(r"^id: (\d+)$", whole, re.M)]
    assert ids == list(range(1, len(ids) + 1)) and whole.rstrip().endswith('data: {"state":"cancelled"}')
    rest = demo.http("GET", f"/api/v1/jobs/{job}/events", headers={"Last-Event-ID": "7"}).text
    assert rest.partition("\n\n")[2] == whole[whole.index("id: 8\n") :]
    assert demo.http("GET", f"/api/v1/jobs/{job}/events?tail={len(ids) - 7}").text == rest
    assert "still has clusters" in demo.api("DELETE", "/sites/lab", status=409)["detail"]


def test_a_kept_answer_is_never_stale_and_is_packed_only_for_those_who_ask(demo):
    for number in range(40):
        demo.api("PUT", f"/secrets/key-{number}", {"value": "x"})
        assert demo.api("GET", "/audit")[0]["target"] == f"key-{number}"
    demo.cli("reset-admin", "ada", stdin=PASSWORD)
    assert demo.api("GET", "/audit")[0]["actor"] == "console"
    curl = ["curl", "-si", "--cacert", demo.env["SLIPWAY_CACERT"], "-H@-", f"{demo.env['SLIPWAY_URL']}/api/v1/audit"]
    plain, packed = (
        demo.run(*curl, *more, stdin=f"Authorization: Bearer {demo.env['SLIPWAY_TOKEN']}").stdout.split("\n\n")
        for more in ([], ["--compressed"])
    )
    assert "gzip" not in plain[0] and "Content-Encoding: gzip" in packed[0] and plain[1] == packed[1]


@pytest.mark.shares_lab
def test_bad_requests_get_problem_documents(demo):
    for method, path, body, status in [
        ("GET", "/nothing", None, 404),
        ("PATCH", "/clusters", None, 405),
        ("GET", "/clusters/%ff%00'--", None, 404),
        ("GET", "/jobs/99/events", None, 404),
        ("GET", "/jobs?limit=many", None, 400),
        ("POST", "/plans", b"{", 400),
        ("POST", "/plans", b"[" * 100000, 400),
        ("POST", "/plans", {"definiton": "x"}, 400),
        ("POST", "/plans", {"definition": 3}, 400),
        ("POST", "/plans", {"operation": "adopt"}, 400),
        ("POST", "/plans", {}, 400),
        ("POST", "/site-certificates", {"url": "file:///etc/passwd"}, 400),
    ]:
        assert demo.api(method, path, body, status)["status"] == status
    # As much as a sign-on proxy adds.
    page = demo.http("GET", "/clusters/homelab", headers={"Cookie": f"proxy={'x' * 40000}"}, token=False)
    assert "<title>Slipway" in page.text and "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert page.getheader("X-Content-Type-Options") == "nosniff" and not page.getheader("Access-Control-Allow-Origin")
    assert (
        demo.http("GET", "/healthz", token=False).status == 200
        and demo.http("GET", "/../../etc/host.conf").status == 404
    )
    assert "Did you mean --yes?" in demo.cli("apply", "--yse", status=1).stderr


def test_the_server_takes_its_own_certificate_stops_cleanly_and_refuses_a_wrong_key(tmp_path):

    own = pki.issue(pki.issue(None, "ca"), "own", names=["127.0.0.1"])
    certificate, key = own.save(tmp_path / "own")
    server = serve(tmp_path, "--tls-cert", certificate, "--tls-key", key)
    assert json.loads(server.stdout.readline())["fingerprint"] == own.fingerprint
    assert "A Slipway server is using" in serve(tmp_path).communicate()[1]
    server.send_signal(signal.SIGTERM)
    assert server.wait(30) == 0, server.communicate()
    assert (tmp_path / "data.key").stat().st_mode & 0o777 == 0o600

    before = (tmp_path / "data/slipway.db").read_bytes()
    (tmp_path / "other.key").write_text(os.urandom(32).hex())
    assert "is not the master key" in serve(tmp_path, f"--key-file={tmp_path}/other.key").communicate()[1]
    assert "opens only with its master key" in serve(tmp_path, f"--key-file={tmp_path}/none.key").communicate()[1]
    assert (tmp_path / "data/slipway.db").read_bytes() == before and not (tmp_path / "none.key").exists()
