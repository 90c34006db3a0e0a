import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { HeldNotice } from "../features/settings/restoration-page";
import type { Session } from "../shared/api/types";
import icon from "../shared/icon.svg";
import { SessionContext } from "../shared/session";
import { ActionButton } from "../shared/ui/action-button";
import { viewAt } from "./views";

const SECTIONS: { name: string; href: string; pattern: RegExp; forAdmins?: boolean }[] = [
  { name: "Clusters", href: "/", pattern: /^\/($|clusters|new|adopt|plans)/ },
  { name: "History", href: "/jobs", pattern: /^\/jobs/ },
  { name: "Hosts", href: "/hosts", pattern: /^\/(hosts|sites\/.+\/(drain|restore))/ },
  { name: "Sites", href: "/sites", pattern: /^\/(sites(?!\/.+\/(drain|restore))|connect)/ },
  { name: "People", href: "/people", pattern: /^\/people/, forAdmins: true },
  { name: "Audit", href: "/audit", pattern: /^\/audit/, forAdmins: true },
  { name: "Settings", href: "/settings", pattern: /^\/settings/, forAdmins: true },
  { name: "Manual", href: "/manual/", pattern: /^\/manual/ },
  { name: "API", href: "/reference", pattern: /^\/reference/ },
];

export function Frame({
  session,
  address,
  onSignOut,
}: {
  session: Session;
  address: URL;
  onSignOut: () => Promise<void>;
}): VNode {
  const main = useRef<HTMLElement>(null);
  const current = (pattern: RegExp): "page" | undefined => (pattern.test(address.pathname) ? "page" : undefined);
  // A keyboard or a screen reader goes on at the new view, not at the link that led there.
  useEffect(() => {
    if (address.href && !main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [address.href]);
  return (
    <SessionContext.Provider value={session}>
      <header class="top">
        <a class="brand" href="/">
          <img src={icon} alt="" width="24" height="24" />
          Slipway
        </a>
        <nav aria-label="Sections">
          {SECTIONS.filter(({ forAdmins }) => !forAdmins || session.role === "admin").map(({ name, href, pattern }) => (
            <a key={href} href={href} aria-current={current(pattern)}>
              {name}
            </a>
          ))}
        </nav>
        <div class="who">
          <a href="/account" aria-label={`Account of ${session.user}`} aria-current={current(/^\/account/)}>
            {session.user}
          </a>
          <ActionButton look="link" run={onSignOut}>
            Sign out
          </ActionButton>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {session.held && address.pathname !== "/restoration" && <HeldNotice />}
        {viewAt(address)}
      </main>
    </SessionContext.Provider>
  );
}
