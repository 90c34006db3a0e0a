import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Invitation, User, UserChange } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { useSummoned } from "../../shared/hooks";
import { ActionButton } from "../../shared/ui/action-button";
import { Form } from "../../shared/ui/form";
import { Heading, Page, Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { Shell } from "../../shared/ui/text";
import { CredentialTable } from "./credential-table";
import { Holdings } from "./holdings";
import { RoleFields, rolesIn, rolesOf } from "./roles";
import { NewServiceAccount, ServiceToken } from "./service-accounts";

function Link({ invitation }: { invitation: Invitation }): VNode {
  return (
    <div class="notice good" role="status" ref={useSummoned<HTMLDivElement>()}>
      <strong>
        Give {invitation.name} this link. It works once, until {moment(invitation.expires)}.
      </strong>
      <Shell text={invitation.link} />
    </div>
  );
}

export function PeoplePage(): VNode {
  const users = useResource("GET /users", { everyMs: 30_000 });
  const tokens = useResource("GET /all-tokens", { everyMs: 30_000 });
  const sessions = useResource("GET /all-sessions", { everyMs: 30_000 });
  const [edited, setEdited] = useState<User>();
  const [account, setAccount] = useState<User>();
  const [invitation, setInvitation] = useState<Invitation>();
  const [holder, setHolder] = useState<string>();
  const refresh = (answer: Invitation | User | null): void => {
    setHolder(answer && "state" in answer && answer.state === "disabled" ? answer.name : undefined);
    setInvitation(answer && "link" in answer ? answer : undefined);
    setEdited(undefined);
    for (const list of [users, tokens, sessions]) list.reload();
  };
  const update = ({ name }: User, body: UserChange): Promise<void> =>
    api("PATCH /users/{name}", { path: { name }, body }).then(refresh);
  return (
    <Page title="People">
      <Loaded of={users}>
        {(list) => (
          <Table head={["Person", "State", "Roles", "Signs in with", "Actions"]}>
            {list.map((user) => (
              <tr key={user.name}>
                <th scope="row">{user.name}</th>
                <td>
                  <State is={user.state} />
                </td>
                <td class="wrap">{rolesOf(user)}</td>
                <td>
                  {user.service
                    ? "Tokens, as a service account"
                    : user.oidc
                      ? "Single sign-on"
                      : user.totp
                        ? "Password and app"
                        : "Password"}
                </td>
                <td class="links">
                  {!user.oidc && (
                    <button type="button" class="link" onClick={() => setEdited(user)}>
                      Roles
                    </button>
                  )}
                  {user.service && (
                    <button type="button" class="link" onClick={() => setAccount(user)}>
                      New token
                    </button>
                  )}
                  {!user.oidc && !user.service && (
                    <ActionButton
                      look="link"
                      ask={`Drop ${user.name}'s password, app and tokens, and make a new link?`}
                      run={() => api("POST /users/{name}/invitation", { path: { name: user.name } }).then(refresh)}
                    >
                      New link
                    </ActionButton>
                  )}
                  <button type="button" class="link" onClick={() => setHolder(user.name)}>
                    Holdings
                  </button>
                  <ActionButton look="link" run={() => update(user, { disabled: user.state !== "disabled" })}>
                    {user.state === "disabled" ? "Enable" : "Disable"}
                  </ActionButton>
                  <ActionButton
                    look="link danger"
                    ask={`Remove ${user.name}, with their tokens?`}
                    run={() =>
                      api("DELETE /users/{name}", { path: { name: user.name } })
                        .then(refresh)
                        .then(() => setHolder(user.name))
                    }
                  >
                    Remove
                  </ActionButton>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
      {holder && <Holdings key={holder} name={holder} />}
      {invitation && <Link key={`notice ${invitation.link}`} invitation={invitation} />}
      {account && (
        <ServiceToken
          key={account.name}
          account={account}
          onMade={tokens.reload}
          onClose={() => setAccount(undefined)}
        />
      )}
      {edited ? (
        <Form
          key={edited.name}
          title={`Roles of ${edited.name}`}
          look="primary"
          submit="Save"
          onCancel={() => setEdited(undefined)}
          run={(fields) => update(edited, rolesIn(fields))}
        >
          <RoleFields user={edited} />
        </Form>
      ) : (
        <Form
          key={invitation?.link}
          title="Invite a person"
          look="primary"
          submit="Invite"
          run={(fields) =>
            api("POST /users", { body: { name: fields.name?.toLowerCase(), ...rolesIn(fields) } }).then(refresh)
          }
        >
          <RoleFields />
          <small>
            A viewer sees clusters and logs. A planner also reads definitions and plans. An operator also applies. An
            admin also reads keys, and everywhere manages Slipway itself.
          </small>
        </Form>
      )}
      <NewServiceAccount
        onMade={(made) => {
          refresh(made);
          setAccount(made);
        }}
      />
      <Heading title="Everyone's tokens" />
      <CredentialTable kind="all-tokens" of={tokens} />
      <Heading title="Everyone's sessions" />
      <CredentialTable kind="all-sessions" of={sessions} />
    </Page>
  );
}
