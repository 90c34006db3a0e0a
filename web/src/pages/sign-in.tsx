import type { VNode } from "preact";
import { api } from "../api";
import { fieldsOf } from "../format";
import { useAction } from "../hooks";
import icon from "../icon.svg";
import type { Session } from "../types";
import { Failure, Input } from "../ui";

export function SignIn({ first, onDone }: { first: boolean; onDone: (session: Session) => void }): VNode {
  const action = useAction();
  const submit = (event: Event): void =>
    action.on(async () => onDone(await api("POST", first ? "/setup" : "/session", fieldsOf(event))))(event);
  return (
    <main class="gate">
      <form class="card form" onSubmit={submit}>
        <img src={icon} alt="" width="44" height="44" />
        <h1>{first ? "Welcome to Slipway" : "Sign in to Slipway"}</h1>
        {first && (
          <Input
            label="Set-up code"
            name="code"
            required
            autocomplete="off"
            help="The server printed it when it started."
          />
        )}
        <Input label="Name" name="username" required autocomplete="username" autocapitalize="none" />
        <Input
          label="Password"
          name="password"
          type="password"
          required
          minLength={first ? 12 : 1}
          autocomplete={first ? "new-password" : "current-password"}
          help={first ? "At least 12 characters." : undefined}
        />
        <Failure error={action.error} />
        <button type="submit" class="primary" disabled={action.busy}>
          {first ? "Create the admin" : "Sign in"}
        </button>
      </form>
    </main>
  );
}
