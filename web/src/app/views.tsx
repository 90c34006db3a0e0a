import { Fragment, type VNode } from "preact";
import { ReferencePage } from "../features/api-reference/reference-page";
import { AuditPage } from "../features/audit/audit-page";
import { AdoptPage } from "../features/clusters/adopt-page";
import { ClusterPage } from "../features/clusters/cluster-page";
import { ClustersPage } from "../features/clusters/clusters-page";
import { NodePage } from "../features/clusters/node-page";
import { RevisionPage } from "../features/clusters/revision-page";
import { EditPage } from "../features/editor/edit-page";
import { NewClusterPage } from "../features/editor/new-cluster-page";
import { PresetPage } from "../features/editor/preset-page";
import { HistoryPage } from "../features/jobs/history-page";
import { JobPage } from "../features/jobs/job-page";
import { AccountPage } from "../features/people/account-page";
import { PeoplePage } from "../features/people/people-page";
import { TerminalPage } from "../features/people/terminal-page";
import { HostPlanPage } from "../features/plans/host-plan-page";
import { OperationPage } from "../features/plans/operation-page";
import { SavedPlanPage } from "../features/plans/saved-plan-page";
import { RestorationPage } from "../features/settings/restoration-page";
import { SettingsPage } from "../features/settings/settings-page";
import { HostsPage } from "../features/sites/hosts-page";
import { SiteFormPage } from "../features/sites/site-form-page";
import { SitePage } from "../features/sites/site-page";
import { SitesPage } from "../features/sites/sites-page";
import { Empty, Page } from "../shared/ui/layout";

type View = (name: string, more: string, query: URLSearchParams) => VNode;

const VIEWS: [RegExp, View][] = [
  [/^\/(?:clusters)?$/, () => <ClustersPage />],
  [/^\/new$/, (_, __, query) => <NewClusterPage site={query.get("site")} />],
  [/^\/new\/([\w-]+)\/([\w-]+)$/, (site, preset) => <PresetPage site={site} preset={preset} />],
  [/^\/adopt$/, () => <AdoptPage />],
  [
    /^\/clusters\/([\w-]+)(?:\/(nodes|addons|snapshots|history|manage))?$/,
    (name, tab) => <ClusterPage name={name} tab={tab} />,
  ],
  [/^\/clusters\/([\w-]+)\/nodes\/([\w-]+)$/, (name, node) => <NodePage cluster={name} name={node} />],
  [/^\/clusters\/([\w-]+)\/edit$/, (name) => <EditPage name={name} />],
  [
    /^\/clusters\/([\w-]+)\/plan\/([\w-]+)$/,
    (name, operation, query) => <OperationPage name={name} operation={operation} query={query} />,
  ],
  [/^\/clusters\/([\w-]+)\/revisions\/(\d+)$/, (name, number) => <RevisionPage name={name} number={number} />],
  [/^\/plans\/(\d+)$/, (id, _, query) => <SavedPlanPage id={id} from={query.get("from")} />],
  [/^\/jobs$/, (_, __, query) => <HistoryPage query={query} />],
  [/^\/jobs\/(\d+)$/, (id) => <JobPage id={id} />],
  [/^\/hosts$/, () => <HostsPage />],
  [
    /^\/sites\/([\w-]+)\/(drain|restore)$/,
    (site, verb, query) => <HostPlanPage site={site} verb={verb} host={query.get("host") ?? ""} />,
  ],
  [/^\/sites$/, () => <SitesPage />],
  [/^\/connect$/, () => <SiteFormPage />],
  [/^\/sites\/([\w-]+)$/, (name) => <SitePage name={name} />],
  [/^\/sites\/([\w-]+)\/edit$/, (name) => <SiteFormPage name={name} />],
  [/^\/people$/, () => <PeoplePage />],
  [/^\/audit$/, (_, __, query) => <AuditPage query={query} />],
  [/^\/settings(?:\/(sign-on|notifications|backups|secrets))?$/, (tab) => <SettingsPage tab={tab} />],
  [/^\/restoration$/, () => <RestorationPage />],
  [/^\/account$/, () => <AccountPage />],
  [/^\/terminal$/, () => <TerminalPage />],
  [/^\/reference$/, () => <ReferencePage />],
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
