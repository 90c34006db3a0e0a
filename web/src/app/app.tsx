import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { guardDrafts, openDrafts } from "../features/editor/drafts";
import { JoinPage } from "../features/sign-in/join-page";
import { OidcReturnPage } from "../features/sign-in/oidc";
import { SignInPage } from "../features/sign-in/sign-in-page";
import { adoptSession, api, SIGNED_OUT } from "../shared/api/client";
import type { Session } from "../shared/api/types";
import { useResource } from "../shared/api/use-resource";
import { navigate, useAddress } from "../shared/navigation";
import { Loaded } from "../shared/ui/notices";
import { Frame } from "./frame";

function Dashboard({ initial }: { initial: Session }): VNode {
  const [session, setSession] = useState(() => adoptSession(initial));
  const address = useAddress();
  useEffect(() => {
    const forget = (): void => setSession((last) => ({ ...last, user: null }));
    window.addEventListener(SIGNED_OUT, forget);
    return () => window.removeEventListener(SIGNED_OUT, forget);
  }, []);
  const enter = (opened: Session, at?: string): void => {
    if (at) navigate(at, true);
    setSession(adoptSession(opened));
  };
  const signOut = async (): Promise<void> => {
    if (openDrafts().length && !window.confirm("You have edits that are not applied yet. Sign out, and discard them?"))
      return;
    await api("DELETE /session");
    sessionStorage.clear();
    navigate("/");
    setSession({ ...session, user: null });
  };
  if (address.pathname === "/join") return <JoinPage onDone={enter} />;
  if (address.pathname === "/oidc") return <OidcReturnPage query={address.searchParams} onDone={enter} />;
  return session.user ? (
    <Frame session={session} address={address} onSignOut={signOut} />
  ) : (
    <SignInPage session={session} onDone={enter} />
  );
}

export function App(): VNode {
  useEffect(guardDrafts, []);
  return <Loaded of={useResource("GET /session")}>{(session) => <Dashboard initial={session} />}</Loaded>;
}
