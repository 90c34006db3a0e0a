/** A plan in plain words. */
import type { Change, Plan } from "../../shared/api/types";
import { count } from "../../shared/format";

export const isNode = (change: Change): boolean => change.target !== "cluster" && !change.target.includes(".");
const isAddon = (change: Change): boolean => /^(?!ha\.|hosts\.|api\.)\w+\./.test(change.target);
const hasField = (change: Change, path: string): boolean => change.fields.some((field) => field.path === path);
const list = new Intl.ListFormat("en-GB");

const NODE_VERBS = {
  delete: "delete",
  replace: "replace",
  create: "create",
  adopt: "take over",
  upgrade: "upgrade",
  restart: "restart",
  move: "migrate",
  update: "change",
};
const ADDON_VERBS = { delete: "remove", create: "install", upgrade: "upgrade", update: "change", adopt: "take over" };

function nodesWith(plan: Plan, ...actions: string[]): string {
  const names = plan.changes
    .filter((change) => isNode(change) && actions.includes(change.action))
    .map((change) => change.target);
  return names.length > 2 ? count(names.length, "node") : list.format(names);
}

function hostSummary(plan: Plan): string {
  const drains = plan.operation === "host-drain";
  const host = plan.changes.find(({ target }) => target.startsWith("hosts."))?.target.slice("hosts.".length);
  const parts = [
    nodesWith(plan, "move") && `migrate ${nodesWith(plan, "move")}`,
    nodesWith(plan, "update") && `${drains ? "shut down" : "start"} ${nodesWith(plan, "update")}`,
  ];
  return `${drains ? "Drain" : "Restore"} ${host ?? "the host"}: ${parts.filter(Boolean).join("; ") || "no node is affected"}.`;
}

export function summaryOf(plan: Plan): string {
  const whole: Record<string, string> = {
    destroy: `Destroy ${plan.cluster}, with all that Slipway made for it.`,
    recreate: `Delete every node of ${plan.cluster}, and build it anew.`,
    restore: `Set ${plan.cluster} back to a snapshot.`,
    stop: `Shut ${plan.cluster} down.`,
    start: `Start ${plan.cluster}.`,
    update: "Install package updates.",
    renew: "Renew the control plane's certificates.",
    rotate: `Replace the keys of ${plan.cluster}. All credentials so far stop working.`,
    "node-start": `Start ${nodesWith(plan, "update")}.`,
    "host-drain": hostSummary(plan),
    "host-restore": hostSummary(plan),
    drain: `Drain ${nodesWith(plan, "update")}.`,
    uncordon: `Let ${nodesWith(plan, "update")} take pods again.`,
    rollback: `Roll ${nodesWith(plan, ...Object.keys(NODE_VERBS))} back.`,
  };
  const addons = (action: string): string =>
    list.format(
      plan.changes
        .filter((change) => isAddon(change) && change.action === action)
        .map((change) => change.target.replace(/^\w+\./, "")),
    );
  const settings = plan.changes.find(({ target, action }) => target === "cluster" && action === "update")?.fields ?? [];
  const parts = [
    ...Object.entries(NODE_VERBS).map(
      ([action, verb]) => nodesWith(plan, action) && `${verb} ${nodesWith(plan, action)}`,
    ),
    ...Object.entries(ADDON_VERBS).map(([action, verb]) => addons(action) && `${verb} ${addons(action)}`),
    plan.changes.some(({ target }) => target === "ha.rule") && "set the HA rule",
    plan.changes.some(({ target }) => target === "api.address") && "move the API",
    settings.length > 0 && `change ${count(settings.length, "setting")}`,
  ].filter(Boolean);
  const text = parts.join("; ").replace(/^./, (first) => first.toUpperCase());
  return (plan.changes.length > 0 && whole[plan.operation]) || `${text || plan.summary}.`;
}

export function disruptionOf(plan: Plan): string {
  const whole: Record<string, string> = {
    destroy: "Everything on it stops, and its disks are deleted.",
    recreate: "Everything on it stops, and its disks are deleted.",
    restore: "The Kubernetes API is away for a while, and all that changed since the snapshot is lost.",
    stop: "Everything on it stops. Nothing is lost.",
    update: "A node restarts only if an update needs that, one at a time.",
    drain: "Its pods stop, and start anew on other nodes where they fit.",
    renew: "Each control-plane node's API server restarts in turn.",
  };
  const finished = plan.changes.filter(
    ({ action, summary }) => action === "create" && summary.endsWith("restart it with the changes."),
  );
  const parts = [
    finished.length > 0 && `${list.format(finished.map(({ target }) => target))} will restart.`,
    nodesWith(plan, "restart", "upgrade") &&
      `${nodesWith(plan, "restart", "upgrade")} will be out of service for a moment${/ and |nodes$/.test(nodesWith(plan, "restart", "upgrade")) ? ", in turn" : ""}.`,
    nodesWith(plan, "delete", "replace") && `All data on ${nodesWith(plan, "delete", "replace")} is lost.`,
    nodesWith(plan, "move") && "Migrated nodes keep running.",
    plan.operation === "host-drain" &&
      plan.changes.some((change) => hasField(change, "power")) &&
      `${nodesWith(plan, "update")} will be off until the host is restored.`,
    plan.changes.some((change) => isAddon(change) && !/create|adopt/.test(change.action)) &&
      "The changed add-ons' pods restart or stop.",
  ];
  return whole[plan.operation] ?? (parts.filter(Boolean).join(" ") || "None. What runs keeps running.");
}
