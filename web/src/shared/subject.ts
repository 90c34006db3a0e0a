/** A job or a plan is for a cluster, or for a site when it drains or restores a host. */

export const siteOf = (subject: string | null): string | undefined => /^site:(.+)/.exec(subject ?? "")?.[1];

export function titleOf(subject: string): string {
  const site = siteOf(subject);
  return site ? `the site ${site}` : subject;
}

/** The name and the address of its page. */
export function homeOf(subject: string | null): [string, string] {
  return siteOf(subject) ? ["Hosts", "/hosts"] : [subject ?? "", `/clusters/${subject}`];
}

/** A site's job writes its nodes as CLUSTER/NODE. */
export function nodeAddress(subject: string, node: string): string {
  return `/clusters/${siteOf(subject) ? node.replace("/", "/nodes/") : `${subject}/nodes/${node}`}`;
}
