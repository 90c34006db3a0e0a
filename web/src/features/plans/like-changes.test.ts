import { expect, test } from "vitest";
import type { Change } from "../../shared/api/types";
import { groupLikeChanges } from "./like-changes";

function creation(target: string, host: string, memory: string): Change {
  const fields = Object.entries({ host, memory }).map(([path, to]) => ({ path, from: null, to }));
  return { action: "create", target, destructive: false, summary: `Create home-${target}.`, fields };
}

test("like nodes come together, and each keeps what is its own", () => {
  const [small, large] = groupLikeChanges([
    creation("work-1", "pve1", "4GiB"),
    creation("work-2", "pve1", "8GiB"),
    creation("work-3", "pve2", "4GiB"),
  ]);
  expect(small?.targets).toEqual(["work-1", "work-3"]);
  expect(small?.shared.map(({ to }) => to)).toEqual(["4GiB"]);
  expect(small?.own.map(([target, [host]]) => [target, host?.to])).toEqual([
    ["work-1", "pve1"],
    ["work-3", "pve2"],
  ]);
  expect([large?.targets, large?.shared.length, large?.own]).toEqual([["work-2"], 2, []]);
});
