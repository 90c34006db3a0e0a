import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import { useSession } from "../../shared/session";
import { Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";
import { Page } from "../../shared/ui/layout";

/** The code is typed, and never part of a link, so that nobody can be sent here to let a stranger in with one click. */
export function TerminalPage(): VNode {
  const { user } = useSession();
  const [admitted, setAdmitted] = useState("");
  return (
    <Page title="Sign a terminal in">
      {admitted ? (
        <div class="notice good" role="status">
          <strong>{admitted} is signed in.</strong>
          <p>
            Its token lasts 30 days. You can revoke it under <a href="/account">Account</a>.
          </p>
        </div>
      ) : (
        <Form
          look="primary"
          submit="Sign it in"
          run={({ code }) => api("POST /terminals", { body: { code } }).then(({ name }) => setAdmitted(name))}
        >
          <p>
            Enter the code that <code>slipway login</code> shows in your own terminal. That terminal can then do all
            that you can as {user}, so never enter a code that someone has sent you.
          </p>
          <div class="fields">
            <Input label="Code" name="code" required autocomplete="off" autofocus placeholder="0000-0000" />
          </div>
        </Form>
      )}
    </Page>
  );
}
