import type { VNode } from "preact";
import type { Cluster } from "../../shared/api/types";
import { count, roleName } from "../../shared/format";
import { navigate } from "../../shared/navigation";
import { useMay } from "../../shared/session";
import { fieldsOf } from "../../shared/ui/form";
import { planWith } from "../plans/plan-address";

export function Pools({ cluster }: { cluster: Cluster }): VNode {
  const operator = useMay("operator", cluster.name);
  return (
    <section class="card form">
      <h2>Pools</h2>
      {cluster.pools?.map(({ name, role, count: size, autoscale }) => (
        <form
          key={`${name} ${size}`}
          class="row"
          onSubmit={(event) => {
            event.preventDefault();
            navigate(planWith(cluster.name, { [`pools.${name}.count`]: fieldsOf(event.currentTarget).count ?? "0" }));
          }}
        >
          <span>
            <strong>{name}</strong>{" "}
            <small>
              {role ? `${count(size, "node")}, ${roleName(role)}` : count(size, "machine")}
              {autoscale && `, autoscaled from ${autoscale.min ?? 0} to ${autoscale.max}`}
            </small>
          </span>
          {operator && !autoscale && (
            <div class="actions">
              <input
                class="short"
                type="number"
                name="count"
                required
                aria-label={`Nodes in ${name}`}
                defaultValue={size}
                min={role === "controlplane" ? 1 : 0}
                max={1000}
                step={role === "controlplane" && size % 2 ? 2 : 1}
              />
              <button type="submit" aria-label={`Scale ${name}`}>
                Scale…
              </button>
            </div>
          )}
        </form>
      ))}
    </section>
  );
}
