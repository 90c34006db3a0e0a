import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { navigate } from "../../shared/navigation";
import { Select } from "../../shared/ui/inputs";
import { Empty, Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { DraftNotices } from "./draft-notices";
import { PresetTiles } from "./preset-tiles";

export function NewClusterPage({ site }: { site: string | null }): VNode {
  return (
    <Page title="New cluster" above={["Clusters", "/"]}>
      <DraftNotices cluster="" />
      <Loaded of={useResource("GET /sites")}>
        {(sites) =>
          sites[0] ? (
            <>
              {sites.length > 1 && (
                <Select
                  label="Site"
                  choices={sites.map(({ name }) => name)}
                  value={site ?? sites[0].name}
                  onChange={(event) => navigate(`/new?site=${event.currentTarget.value}`, true)}
                />
              )}
              <PresetTiles site={site ?? sites[0].name} />
            </>
          ) : (
            <Empty title="First, connect Proxmox">
              <a class="button primary" href="/connect">
                Connect a site
              </a>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
