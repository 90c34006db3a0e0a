"""Roles, users, tokens and ACLs."""

from ..common import Json
from .errors import PveError, bad_parameter
from .routing import Call, route


@route("POST", "/access/ticket", "username! password! tfa-challenge")
async def ticket(call: Call) -> Json:
    if "!" in call.user:
        raise PveError("URI '/access/ticket' not available with API token, need proper ticket.", 403)
    given = call.parameters
    return call.dc.access.sign_in(given["username"], given["password"], given.get("tfa-challenge", ""))


@route("GET", "/access/permissions", "path")
async def permissions(call: Call) -> Json:
    access = call.dc.access
    paths = {
        "/",
        "/access",
        "/access/groups",
        "/nodes",
        "/pool",
        "/sdn",
        "/storage",
        "/vms",
        *(path for path, _, _ in access.acl),
    }
    granted = {path: access.permissions(call.user, path) for path in call.items("path") or paths}
    return {
        path: {name: int(propagates) for name, propagates in names.items()} for path, names in granted.items() if names
    }


def _privileges(call: Call) -> set[str]:
    call.require("/access", "Sys.Modify")
    for unknown in set(call.items("privs")) - call.dc.access.privileges:
        raise bad_parameter("privs", f"invalid format - invalid privilege '{unknown}'")
    return set(call.items("privs"))


@route("GET", "/access/roles")
async def roles(call: Call) -> list[Json]:
    return [
        {"roleid": name, "privs": ",".join(sorted(privileges))} for name, privileges in call.dc.access.roles.items()
    ]


@route("GET", "/access/roles/{roleid}")
async def role(call: Call) -> Json:
    if call.path["roleid"] not in call.dc.access.roles:
        raise PveError(f"role '{call.path['roleid']}' does not exist")
    return dict.fromkeys(call.dc.access.roles[call.path["roleid"]], 1)


@route("DELETE", "/access/roles/{roleid}")
async def delete_role(call: Call) -> None:
    call.require("/access", "Sys.Modify")
    call.dc.access.roles.pop(call.path["roleid"], None)


@route("POST", "/access/roles", "roleid! privs")
async def add_role(call: Call) -> None:
    name, privileges = call.parameters["roleid"], _privileges(call)
    if name in call.dc.access.roles or name.upper().startswith("PVE"):
        raise PveError(f"create role failed: role '{name}' already exists or is reserved")
    call.dc.access.roles[name] = privileges


@route("PUT", "/access/roles/{roleid}", "privs append")
async def modify_role(call: Call) -> None:
    name, privileges, known = call.path["roleid"], _privileges(call), call.dc.access.roles
    if name not in known:
        raise PveError(f"update role failed: role '{name}' does not exist")
    known[name] = privileges | (known[name] if call.flag("append") else set())


@route("GET", "/access/users")
async def users(call: Call) -> list[Json]:
    sees_all = call.allows("/access/groups", "User.Modify", "Sys.Audit")
    return [{"userid": user} for user in sorted(call.dc.access.users) if sees_all or call.user.startswith(f"{user}!")]


@route("GET", "/access/users/{userid}")
async def user(call: Call) -> Json:
    call.require("/access/groups", "User.Modify", "Sys.Audit")
    if call.path["userid"] not in call.dc.access.users:
        raise PveError(f"no such user ('{call.path['userid']}')")
    return {"enable": 1}


@route("DELETE", "/access/users/{userid}")
async def delete_user(call: Call) -> None:
    call.require("/access/groups", "User.Modify")
    access, name = call.dc.access, call.path["userid"]
    access.users.discard(name)
    access.tokens = {key: token for key, token in access.tokens.items() if not key.startswith(f"{name}!")}
    access.acl = {key: propagates for key, propagates in access.acl.items() if key[1].partition("!")[0] != name}


@route("POST", "/access/users", "userid! comment")
async def add_user(call: Call) -> None:
    call.require("/access/groups", "User.Modify")
    if call.parameters["userid"] in call.dc.access.users:
        raise PveError(f"create user failed: user '{call.parameters['userid']}' already exists")
    call.dc.access.users.add(call.parameters["userid"])


@route("GET", "/access/users/{userid}/token")
async def tokens(call: Call) -> list[Json]:
    call.require("/access/groups", "User.Modify")
    names = (name.partition("!") for name in call.dc.access.tokens)
    return [{"tokenid": token} for user, _, token in names if user == call.path["userid"]]


@route("POST", "/access/users/{userid}/token/{tokenid}", "privsep comment")
async def add_token(call: Call) -> Json:
    call.require("/access/groups", "User.Modify")
    user, name, separated = call.path["userid"], call.path["tokenid"], call.flag("privsep", default=True)
    return {
        "value": call.dc.access.add_token(user, name, separated=separated),
        "full-tokenid": f"{user}!{name}",
        "info": {"privsep": int(separated)},
    }


@route("DELETE", "/access/users/{userid}/token/{tokenid}")
async def remove_token(call: Call) -> None:
    call.require("/access/groups", "User.Modify")
    call.dc.access.tokens.pop(f"{call.path['userid']}!{call.path['tokenid']}", None)


@route("GET", "/access/acl")
async def acl(call: Call) -> list[Json]:
    call.require("/access", "Sys.Audit")
    return [
        {
            "path": path,
            "ugid": who,
            "roleid": name,
            "type": "token" if "!" in who else "user",
            "propagate": int(propagates),
        }
        for (path, who, name), propagates in call.dc.access.acl.items()
    ]


@route("PUT", "/access/acl", "path! roles! users tokens propagate delete")
async def modify_acl(call: Call) -> None:
    access, path = call.dc.access, call.parameters["path"]
    call.require(path, "Permissions.Modify")
    for who in call.items("users") + call.items("tokens"):
        for name in call.items("roles"):
            if name not in access.roles or who not in {*access.users, *access.tokens}:
                raise PveError(f"ACL update failed: role '{name}' or user '{who}' does not exist")
            access.acl[path, who, name] = call.flag("propagate", default=True)
            if call.flag("delete"):
                del access.acl[path, who, name]
