/** The files that a definition names as "@NAME", which its text holds under `files`. */
import type { VNode } from "preact";
import { useAction } from "../../shared/hooks";
import { Input } from "../../shared/ui/inputs";
import { Failure } from "../../shared/ui/notices";
import { addFile, attachFile } from "./edits";
import { Source } from "./yaml-source";

const LARGEST_DEFINITION = 256 * 1024;

export function Files(props: {
  text: string;
  names: string[];
  takesPatches: boolean;
  onChange: (edit: (text: string) => string) => void;
}): VNode | null {
  const action = useAction();
  const source = Source.of(props.text);
  const upload =
    (edit: (text: string, file: File, content: string) => string) =>
    (event: Event & { currentTarget: HTMLInputElement }): void => {
      const input = event.currentTarget;
      const file = input.files?.[0];
      action.on(async () => {
        input.value = "";
        if (!file) return;
        if (file.size > LARGEST_DEFINITION) throw new Error(`${file.name} is larger than a definition may be.`);
        const content = await file.text();
        if (content.includes("\0")) throw new Error(`${file.name} is not UTF-8 text. Save it as that.`);
        props.onChange((text) => edit(text, file, content));
      })(event);
    };
  if (!source) return null;
  return (
    <details class="card form" open={props.names.length > 0}>
      <summary>Files</summary>
      <div class="form">
        {props.names.map((name) => (
          <Input
            key={name}
            type="file"
            label={name}
            help={source.has(["files", name]) ? "Attached. Choose a file to replace it." : "Not attached yet."}
            onChange={upload((text, _, content) => attachFile(text, name, content))}
          />
        ))}
        {props.takesPatches && (
          <Input
            type="file"
            label="Add a Talos patch for every node"
            onChange={upload((text, file, content) => addFile(text, "patches", file.name, content))}
          />
        )}
        <Input
          type="file"
          label="Add a certificate authority to trust"
          onChange={upload((text, file, content) => addFile(text, "trustedCertificates", file.name, content))}
        />
        {props.names.length > 0 && (
          <small>
            Read or remove a file under <code>files</code> in the YAML view.
          </small>
        )}
        <Failure error={action.error} />
      </div>
    </details>
  );
}
