import pytest
from harness import PASSWORD, definition, machines, second_server


@pytest.mark.demo("--first-run")
def test_a_new_user_gets_from_the_printed_code_to_a_cluster_and_through_its_life(demo):
    demo.patience = 700
    demo.browse("journey")
    assert demo.vms() == {} and demo.volumes("iso", "images") == []


def test_single_sign_on_a_second_factor_and_the_settings(demo):
    demo.browse("settings")
    refusals = demo.json("audit", "list", "--action=session.open", "--outcome=refused")
    assert sum("OpenID provider's token was refused" in entry["details"]["reason"] for entry in refusals) == 5
    assert [user["role"] for user in demo.api("GET", "/users") if user["name"].startswith("admin-")] == ["viewer"]
    assert [token["user"] for token in demo.api("GET", "/all-tokens")] == ["admin"]


def test_the_forms_change_only_what_was_edited_and_lose_nothing(demo, stuck):
    mirrors = demo.api("GET", "/sites/lab")["mirrors"]
    demo.browse("forms")
    assert demo.api("GET", "/sites/lab")["mirrors"] == mirrors


def test_an_approver_sees_the_window_and_an_overtaken_plan_costs_its_author_nothing(demo):
    spec = machines({"box": {"count": 1}}, approval="all")
    demo.apply(spec)
    demo.cli("secret", "set", "key", stdin="one")
    with demo.using(demo.person("bob", homelab="operator")[1]):
        plan = demo.api("POST", "/plans", {"definition": demo.text_of(spec | {"protect": True})})["id"]
        demo.api("POST", f"/plans/{plan}/approval", {}, 202)
    demo.browse("approvals", bobsPassword=PASSWORD, otherPlan=str(plan))


def test_an_admin_accepts_a_restore_sets_limits_and_sees_how_old_an_answer_is(demo, stuck):
    demo.cancel(stuck)
    demo.cli("backup", "create", "--output=old", stdin=PASSWORD)
    demo.cancel(demo.start_stuck(definition(subnet=1, name="other")))
    demo.cli("backup", "restore", "old", f"--data={demo.folder}/fresh/data", stdin=PASSWORD)
    with second_server(demo, demo.folder / "fresh"):
        demo.browse("restoration", env={"SLIPWAY_URL": demo.env["SLIPWAY_URL"]})
        assert demo.json("backup", "review") == {"held": False}
        assert demo.json("limits", "show", "homelab") == {"bridges": ["vmbr0", "vmbr1"], "cores": 8}
    demo.cli("destroy", "other", "--confirm=other")
