/** A job or a plan is for a cluster, or for a site when it drains or restores a host. */
export interface Subject {
  cluster?: string | null;
  site?: string;
}

export const titleOf = ({ cluster, site }: Subject): string => (site ? `the site ${site}` : (cluster ?? ""));

/** The cluster on which a role counts for it. */
export const clusterOf = (subject?: Subject): string | undefined =>
  subject?.site ? undefined : (subject?.cluster ?? undefined);

/** The name and the address of its page. */
export function homeOf({ cluster, site }: Subject): [string, string] {
  return site ? ["Hosts", "/hosts"] : [cluster ?? "", `/clusters/${cluster}`];
}

/** A site's job writes its nodes as CLUSTER/NODE. */
export function nodeAddress({ cluster, site }: Subject, node: string): string {
  return `/clusters/${site ? node.replace("/", "/nodes/") : `${cluster}/nodes/${node}`}`;
}
