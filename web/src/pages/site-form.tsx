import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api";
import { fieldsOf, moment } from "../format";
import { navigate, useAction, useResource } from "../hooks";
import type { Certificate, Endpoint, Site, SiteCheck, SiteSetup } from "../types";
import { Failure, Input, Loaded, Page, Problems, Shell, State } from "../ui";

const MIRRORS = [
  ["imageFactory", "Image Factory", "Your own, for a site without internet access."],
  ["charts", "Chart repository", "One Helm repository that mirrors all charts."],
  ["kubernetesReleases", "Kubernetes releases", "A folder with stable.txt and stable-1.N.txt."],
  ["cloudImages", "Cloud images", "A folder with one for each os.image, which holds the image and its sums."],
  ["packages", "Package mirror", "With the folders ubuntu, debian and debian-security."],
  ["kubernetesPackages", "Kubernetes packages", "With the folders v1.N/deb."],
] as const;

function Hosts({ endpoints, onChange }: { endpoints: Endpoint[]; onChange: (endpoints: Endpoint[]) => void }): VNode {
  const [url, setUrl] = useState("");
  const [certificate, setCertificate] = useState<Certificate>();
  const action = useAction();
  const without = (unwanted: string): Endpoint[] => endpoints.filter((endpoint) => endpoint.url !== unwanted);
  const accept = (shown: Certificate): void => {
    onChange([...without(shown.url), { url: shown.url, fingerprint: shown.trusted ? null : shown.fingerprint }]);
    setCertificate(undefined);
    setUrl("");
  };
  return (
    <form
      class="card form"
      onSubmit={action.on(async () => setCertificate(await api("POST", "/site-certificates", { url })))}
    >
      <h2>2. Confirm its certificate</h2>
      {endpoints.map((endpoint) => (
        <div key={endpoint.url} class="row">
          <span>
            <State is="ok" /> <code>{endpoint.url}</code>
          </span>
          <button type="button" class="link" onClick={() => onChange(without(endpoint.url))}>
            Remove
          </button>
        </div>
      ))}
      <Input
        label={endpoints.length ? "Another host, to fail over to" : "Address of a Proxmox host"}
        required
        placeholder="pve1.example.com"
        value={url}
        onInput={(event) => setUrl(event.currentTarget.value)}
      />
      <Failure error={action.error} />
      {certificate ? (
        <div class="notice">
          <strong>SHA-256 fingerprint of {certificate.url}</strong>
          <code class="fingerprint">{certificate.fingerprint}</code>
          <p>
            Issued by {certificate.issuer}, until {moment(certificate.expires)}.{" "}
            {certificate.trusted
              ? "A public authority vouches for it, so renewals are accepted too."
              : "Compare it with the host's System → Certificates in Proxmox. The token goes to this certificate only."}
          </p>
          <div class="actions">
            <button type="button" class="primary" onClick={() => accept(certificate)}>
              It matches
            </button>
            <button type="button" onClick={() => setCertificate(undefined)}>
              It does not
            </button>
          </div>
        </div>
      ) : (
        <button type="submit" disabled={action.busy}>
          Fetch the certificate
        </button>
      )}
    </form>
  );
}

function Form({ setup, site }: { setup: SiteSetup; site?: Site }): VNode {
  const [endpoints, setEndpoints] = useState(site?.endpoints ?? []);
  const [check, setCheck] = useState<SiteCheck>();
  const action = useAction();
  const save = async (event: Event): Promise<void> => {
    const given = Object.entries(fieldsOf(event)).map(([key, value]) => [key, value.trim() || undefined]);
    const isMirror = ([key]: unknown[]): boolean => MIRRORS.some(([name]) => name === key);
    const fields = Object.fromEntries(given.filter((entry) => !isMirror(entry)));
    const body = { ...fields, endpoints, mirrors: Object.fromEntries(given.filter(isMirror)) };
    const found = await api<SiteCheck>("POST", "/site-checks", body);
    setCheck(found);
    if (!found.version) return;
    await api(site ? "PUT" : "POST", site ? `/sites/${site.name}` : "/sites", body);
    navigate(`/sites/${fields.name}`);
  };
  return (
    <>
      <section class="card form">
        <h2>1. Prepare Proxmox</h2>
        <p>Run these as root on one host. They are the same on Proxmox VE 8.4 and 9.</p>
        <Shell text={setup.commands.map(({ purpose, command }) => `# ${purpose}\n${command}`).join("\n")} />
      </section>
      <Hosts endpoints={endpoints} onChange={setEndpoints} />
      <form class="card form" onSubmit={(event) => action.on(() => save(event))(event)}>
        <h2>3. Enter the token</h2>
        <Input
          label="Site name"
          name="name"
          required
          readOnly={!!site}
          defaultValue={site?.name ?? "home"}
          help="Definitions refer to the site by this name."
        />
        <Input label="Token ID" name="tokenId" required defaultValue={site?.tokenId ?? setup.tokenId} />
        <Input
          label="Token secret"
          name="tokenSecret"
          type="password"
          autocomplete="off"
          required={!site}
          help={site ? "Leave it empty to keep the stored one." : "The value that the last command printed."}
        />
        <details>
          <summary>Storage and mirrors</summary>
          <div class="form">
            <Input
              label="Storage for seeds and images"
              name="fileStorage"
              defaultValue={site?.fileStorage ?? "slipway"}
            />
            {MIRRORS.map(([name, label, help]) => (
              <Input key={name} label={label} name={name} defaultValue={site?.mirrors[name]} help={help} />
            ))}
          </div>
        </details>
        <Failure error={action.error} />
        <Problems list={check?.problems ?? []} />
        <button type="submit" class="primary" disabled={action.busy || !endpoints.length}>
          {action.busy ? "Checking…" : "Check and save"}
        </button>
        {!endpoints.length && <small>Confirm a host's certificate first.</small>}
      </form>
    </>
  );
}

export function SiteForm({ name }: { name?: string }): VNode {
  const setup = useResource<SiteSetup>("/site-setup");
  const site = useResource<Site>(name ? `/sites/${name}` : null);
  return (
    <Page title={name ? `Edit ${name}` : "Connect a site"} above={["Sites", "/sites"]}>
      <Loaded of={setup}>
        {(data) =>
          name ? <Loaded of={site}>{(stored) => <Form setup={data} site={stored} />}</Loaded> : <Form setup={data} />
        }
      </Loaded>
    </Page>
  );
}
