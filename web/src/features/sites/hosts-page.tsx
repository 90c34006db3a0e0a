import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { clock } from "../../shared/format";
import { Empty, Heading, Page } from "../../shared/ui/layout";
import { Loaded, Problems } from "../../shared/ui/notices";
import { WaitingApprovals } from "../plans/waiting-approvals";
import { HostCards } from "./host-cards";

function SiteHosts({ site }: { site: string }): VNode {
  const check = useResource("GET /sites/{name}/check", { path: { name: site } });
  return (
    <>
      <Heading title={`Site ${site}`}>
        {check.seen && <small role="status">Checked at {clock(check.seen)}</small>}
        <button type="button" aria-busy={check.reloading} onClick={check.reload}>
          Check again
        </button>
      </Heading>
      <WaitingApprovals site={site} />
      <Loaded of={check}>
        {(data) =>
          data.hosts.length ? (
            <HostCards key={check.seen} site={site} check={data} />
          ) : (
            <Problems list={data.problems} />
          )
        }
      </Loaded>
    </>
  );
}

export function HostsPage(): VNode {
  return (
    <Page title="Hosts">
      <Loaded of={useResource("GET /sites")}>
        {(sites) =>
          sites.length ? (
            sites.map(({ name }) => <SiteHosts key={name} site={name} />)
          ) : (
            <Empty title="No hosts yet">
              <a href="/sites">Connect a site first</a>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
