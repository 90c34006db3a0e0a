import type { VNode } from "preact";
import type { Cluster } from "../../shared/api/types";
import { roleName } from "../../shared/format";
import { Table } from "../../shared/ui/layout";
import { State } from "../../shared/ui/state";
import { Id } from "../../shared/ui/text";
import { NodeOperations } from "./node-operations";
import { nodeState, sizeOf, versionsOf } from "./node-status";

export function NodesTab({ cluster }: { cluster: Cluster }): VNode {
  return (
    <Table head={["Node", "State", "Role", "Host", "VMID", "Address", "MAC", "Size", "Versions", "Actions"]}>
      {cluster.nodes.map((node) => (
        <tr key={node.name}>
          <th scope="row">
            <a href={`/clusters/${cluster.name}/nodes/${node.name}`}>{node.name}</a>
          </th>
          <td>
            <State is={nodeState(node)} />
          </td>
          <td>{roleName(node.role)}</td>
          <td>{node.host ?? "–"}</td>
          <td>
            <Id>{node.vmid}</Id>
          </td>
          <td>
            <Id>{node.address}</Id>
          </td>
          <td>
            <Id>{node.mac}</Id>
          </td>
          <td>{sizeOf(node)}</td>
          <td>{versionsOf(node)}</td>
          <td class="links">
            <NodeOperations cluster={cluster} node={node} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
