"""Each kind of channel, and what becomes of a notification that does not arrive."""

import json

import pytest
from harness import machines, until
from receivers import BOT_TOKEN, CHAT, DISCORD_PATH, GOTIFY_TOKEN, SLACK_PATH, Receivers


@pytest.fixture
def receivers():
    with Receivers() as running:
        yield running


def channel(demo, name):
    return next(channel for channel in demo.api("GET", "/channels") if channel["name"] == name)


def test_chat_services_take_our_messages_as_text_and_nobody_reads_their_secrets(demo, receivers):
    demo.api("PUT", "/settings/general", {"publicUrl": "https://slipway.example.com"})
    token = demo.person("a_b_@everyone", "admin")[1]
    for kind, settings in {
        "gotify": {"url": f"{receivers.url}/", "secret": GOTIFY_TOKEN},
        "discord": {"url": receivers.url + DISCORD_PATH},
        "slack": {"url": receivers.url + SLACK_PATH},
        "telegram": {"url": receivers.url, "secret": BOT_TOKEN, "chat": int(CHAT)},
    }.items():
        shown = demo.api("PUT", f"/channels/{kind}", {"kind": kind, **settings})
        # Saving it as it is shown keeps what is hidden.
        demo.api("PUT", f"/channels/{kind}", {key: shown[key] for key in ("kind", "url", "chat") if key in shown})
        with demo.using(token):
            demo.api("POST", f"/channels/{kind}/test", status=204)
        assert "https://slipway.example.com/settings/notifications" in json.dumps(receivers.taken[kind])
    discord = receivers.taken["discord"][0]
    assert r"a\_b\_@everyone tried" in discord["content"] and discord["allowed_mentions"] == {"parse": []}
    assert receivers.taken["slack"][0]["mrkdwn"] is False and "parse_mode" not in receivers.taken["telegram"][0]

    demo.api("PUT", "/channels/telegram", {"kind": "telegram", "url": receivers.url, "chat": "@other"})
    assert "400 (Bad Request: chat not found)" in demo.api("POST", "/channels/telegram/test", status=502)["detail"]
    visible = json.dumps(demo.api("GET", "/channels")) + demo.cli("audit", "export").stdout
    assert not any(secret in visible for secret in ("hook-token", GOTIFY_TOKEN, BOT_TOKEN))


def test_a_secret_is_neither_dropped_nor_replaced_without_a_word(demo):
    phone = {"kind": "ntfy", "url": "http://127.0.0.1:1/one"}
    assert not demo.api("PUT", "/channels/phone?create=true", phone | {"secret": "tk_1"})["replaced"]
    assert demo.api("PUT", "/channels/phone?create=true", phone, 409)["field"] == "name"
    assert demo.api("PUT", "/channels/phone", phone | {"url": "http://127.0.0.1:1/two"})["secret"]
    moved = phone | {"url": "http://127.0.0.1:2/two"}
    assert (
        "stored access token was entered for another server" in demo.api("PUT", "/channels/phone", moved, 400)["detail"]
    )
    assert not demo.api("PUT", "/channels/phone", moved | {"secret": ""}).get("secret")

    assert demo.cli("secret", "set", "key", stdin="one").stdout == "Stored the secret key.\n"
    demo.api("PUT", "/secrets/key?create=true", {"value": "two"}, 409)
    assert demo.cli("secret", "set", "key", stdin="two").stdout == "Replaced the secret key.\n"


def test_what_is_refused_waits_for_a_repair_and_a_channels_state_outlasts_a_restart(demo, receivers):
    gotify = {"kind": "gotify", "url": receivers.url, "events": ["job.cancelled"]}
    demo.api("PUT", "/channels/phone", gotify | {"secret": "wrong"})
    demo.cancel(demo.start_stuck(machines({"box": {"count": 1}})))
    failed = until(lambda: channel(demo, "phone")["lastDelivery"], "the refusal")
    assert "401 (you need to provide" in failed["error"] and failed["failingSince"]

    # This one is tried again after five seconds, and so would the first be.
    receivers.status = 503
    demo.cancel(demo.json("job", "retry", 1, "--detach")["job"])
    until(lambda: "503" in channel(demo, "phone")["lastDelivery"]["error"], "the second failure")
    demo.signal_server()
    assert channel(demo, "phone")["lastDelivery"]["failingSince"] == failed["failingSince"]
    receivers.status = None
    until(lambda: "401" in channel(demo, "phone")["lastDelivery"]["error"], "the second try")
    assert receivers.tries == 3 and channel(demo, "phone")["waiting"] == 2

    demo.api("PUT", "/channels/phone", gotify | {"secret": GOTIFY_TOKEN})
    until(lambda: channel(demo, "phone")["waiting"] == 0, "both to arrive")
    assert [body["title"] for body in receivers.taken["gotify"]] == [
        f"homelab: job {n} (apply) cancelled" for n in (1, 2)
    ]
    assert channel(demo, "phone")["lastDelivery"]["error"] is None

    # A receiver that is repaired gets what it refused, as soon as another notification shows that.
    receivers.status = 403
    demo.cancel(demo.json("job", "retry", 2, "--detach")["job"])
    until(lambda: channel(demo, "phone")["lastDelivery"]["error"], "the refusal")
    receivers.status = None
    demo.cancel(demo.json("job", "retry", 3, "--detach")["job"])
    until(lambda: len(receivers.taken["gotify"]) == 4, "both to arrive")
    demo.cli("destroy", "homelab", "--confirm=homelab")
