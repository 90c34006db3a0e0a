import { Fragment, type VNode } from "preact";
import { Account } from "./pages/account";
import { Adopt } from "./pages/adopt";
import { Audit } from "./pages/audit";
import { ClusterPage } from "./pages/cluster";
import { Clusters } from "./pages/clusters";
import { Edit } from "./pages/edit";
import { History } from "./pages/history";
import { JobPage } from "./pages/job";
import { FromPreset, NewCluster } from "./pages/new-cluster";
import { NodePage } from "./pages/node";
import { People } from "./pages/people";
import { OperationPage, SavedPlanPage } from "./pages/plan";
import { Reference } from "./pages/reference";
import { RevisionPage } from "./pages/revision";
import { Settings } from "./pages/settings";
import { SiteForm } from "./pages/site-form";
import { SitePage, Sites } from "./pages/sites";
import { Empty, Page } from "./ui";

type View = (name: string, more: string, query: URLSearchParams) => VNode;

const VIEWS: [RegExp, View][] = [
  [/^\/(?:clusters)?$/, () => <Clusters />],
  [/^\/new$/, (_, __, query) => <NewCluster site={query.get("site")} />],
  [/^\/new\/([\w-]+)\/([\w-]+)$/, (site, preset) => <FromPreset site={site} preset={preset} />],
  [/^\/adopt$/, () => <Adopt />],
  [
    /^\/clusters\/([\w-]+)(?:\/(nodes|addons|snapshots|history|manage))?$/,
    (name, tab) => <ClusterPage name={name} tab={tab} />,
  ],
  [/^\/clusters\/([\w-]+)\/nodes\/([\w-]+)$/, (name, node) => <NodePage cluster={name} name={node} />],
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
  [/^\/people$/, () => <People />],
  [/^\/audit$/, (_, __, query) => <Audit query={query} />],
  [/^\/settings(?:\/(sign-on|notifications|backups|secrets))?$/, (tab) => <Settings tab={tab} />],
  [/^\/account$/, () => <Account />],
  [/^\/reference$/, () => <Reference />],
];

/** A view keeps its state while only its tab or its query changes. */
export function viewAt(address: URL): VNode {
  for (const [pattern, show] of VIEWS) {
    const found = pattern.exec(address.pathname);
    if (found)
      return (
        <Fragment key={`${pattern} ${found[1]}`}>{show(found[1] ?? "", found[2] ?? "", address.searchParams)}</Fragment>
      );
  }
  return (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href="/">Go to the clusters</a>
      </Empty>
    </Page>
  );
}
