import type { VNode } from "preact";
import { PRESETS } from "./presets";

export function PresetTiles({ site }: { site: string }): VNode {
  return (
    <>
      <p>Choose where to start. You can change everything, and nothing happens in Proxmox before you approve a plan.</p>
      <div class="tiles presets">
        {PRESETS.map(({ id, title, summary, shape: [leading, others] }) => (
          <a key={id} class="card tile" href={`/new/${site}/${id}`}>
            <div class="shape" aria-hidden="true">
              {[...Array(leading + others).keys()].map((index) => (
                <i key={index} class={index < leading ? "leading" : ""} />
              ))}
            </div>
            <h2>{title}</h2>
            <p>{summary}</p>
          </a>
        ))}
      </div>
    </>
  );
}
