import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { adoptSession, api, SIGNED_OUT } from "./api";
import { useAddress, useResource } from "./hooks";
import icon from "./icon.svg";
import { Adopt } from "./pages/adopt";
import { ClusterPage } from "./pages/cluster";
import { Clusters } from "./pages/clusters";
import { Edit } from "./pages/edit";
import { Audit, History } from "./pages/history";
import { JobPage } from "./pages/job";
import { OperationPage, SavedPlanPage } from "./pages/plan";
import { RevisionPage } from "./pages/revision";
import { Settings } from "./pages/settings";
import { SignIn } from "./pages/sign-in";
import { SiteForm } from "./pages/site-form";
import { SitePage, Sites } from "./pages/sites";
import type { Session } from "./types";
import { Empty, Loaded } from "./ui";
import "./style.css";

type View = (name: string, more: string, query: URLSearchParams) => VNode;

const VIEWS: [RegExp, View][] = [
  [/^\/(?:clusters)?$/, () => <Clusters />],
  [/^\/new$/, () => <Edit />],
  [/^\/adopt$/, () => <Adopt />],
  [/^\/clusters\/([\w-]+)$/, (name) => <ClusterPage name={name} />],
  [/^\/clusters\/([\w-]+)\/edit$/, (name) => <Edit name={name} />],
  [
    /^\/clusters\/([\w-]+)\/plan\/(\w+)$/,
    (name, operation, query) => <OperationPage name={name} operation={operation} query={query} />,
  ],
  [/^\/clusters\/([\w-]+)\/revisions\/(\d+)$/, (name, number) => <RevisionPage name={name} number={number} />],
  [/^\/plans\/(\d+)$/, (id) => <SavedPlanPage id={id} />],
  [/^\/jobs$/, (_, __, query) => <History query={query} />],
  [/^\/jobs\/(\d+)$/, (id) => <JobPage id={id} />],
  [/^\/sites$/, () => <Sites />],
  [/^\/connect$/, () => <SiteForm />],
  [/^\/sites\/([\w-]+)$/, (name) => <SitePage name={name} />],
  [/^\/sites\/([\w-]+)\/edit$/, (name) => <SiteForm name={name} />],
  [/^\/audit$/, (_, __, query) => <Audit query={query} />],
  [/^\/settings$/, () => <Settings />],
];

const SECTIONS: [string, string, RegExp][] = [
  ["Clusters", "/", /^\/($|clusters|new|adopt|plans)/],
  ["History", "/jobs", /^\/jobs/],
  ["Sites", "/sites", /^\/(sites|connect)/],
  ["Audit", "/audit", /^\/audit/],
  ["Settings", "/settings", /^\/settings/],
];

function view(address: URL): VNode {
  for (const [pattern, show] of VIEWS) {
    const found = pattern.exec(address.pathname);
    if (found) return show(found[1] ?? "", found[2] ?? "", address.searchParams);
  }
  return (
    <Empty title="There is no such page">
      <a href="/">Go to the clusters</a>
    </Empty>
  );
}

function Dashboard({ initial }: { initial: Session }): VNode {
  const [session, setSession] = useState(() => adoptSession(initial));
  const address = useAddress();
  useEffect(() => {
    const forget = (): void => setSession((last) => ({ ...last, user: null }));
    window.addEventListener(SIGNED_OUT, forget);
    return () => window.removeEventListener(SIGNED_OUT, forget);
  }, []);
  if (!session.user)
    return <SignIn first={session.setupRequired} onDone={(opened) => setSession(adoptSession(opened))} />;

  const signOut = async (): Promise<void> => {
    await api("DELETE", "/session");
    sessionStorage.clear();
    setSession({ ...session, user: null });
  };
  return (
    <>
      <nav aria-label="Sections">
        <a class="brand" href="/">
          <img src={icon} alt="" width="24" height="24" />
          Slipway
        </a>
        {SECTIONS.map(([name, href, pattern]) => (
          <a key={href} href={href} aria-current={pattern.test(address.pathname) ? "page" : undefined}>
            {name}
          </a>
        ))}
        <span class="who">{session.user}</span>
        <button type="button" class="link" onClick={signOut}>
          Sign out
        </button>
      </nav>
      <main key={address.href}>{view(address)}</main>
    </>
  );
}

function App(): VNode {
  return <Loaded of={useResource<Session>("/session")}>{(session) => <Dashboard initial={session} />}</Loaded>;
}

render(<App />, document.getElementById("app") ?? document.body);
