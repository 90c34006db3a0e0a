import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Channel, ChannelRequest } from "../../shared/api/types";
import { words } from "../../shared/format";
import { type Fields, Form } from "../../shared/ui/form";
import { Area, Check, Input, Select } from "../../shared/ui/inputs";

type Kind = ChannelRequest["kind"];
type Encryption = NonNullable<ChannelRequest["tls"]>;
type Topic = NonNullable<ChannelRequest["events"]>[number];

const KINDS: Record<Kind, { title: string; url: string; help?: string; secret?: string }> = {
  ntfy: { title: "ntfy", url: "https://ntfy.example.com/homelab", secret: "Access token" },
  gotify: { title: "Gotify", url: "https://gotify.example.com", secret: "Application token" },
  discord: {
    title: "Discord",
    url: "https://discord.com/api/webhooks/…",
    help: "The webhook's URL. It is not shown again.",
  },
  slack: {
    title: "Slack",
    url: "https://hooks.slack.com/services/…",
    help: "The incoming webhook's URL. It is not shown again.",
  },
  telegram: {
    title: "Telegram",
    url: "https://api.telegram.org",
    help: "Only for a Bot API server of your own.",
    secret: "Bot token",
  },
  webhook: { title: "Webhook", url: "https://example.com/hook", secret: "Signing key" },
  email: { title: "E-mail", url: "smtp://mail.example.com:587", secret: "Password" },
};

const ENCRYPTION: [Encryption, string][] = [
  ["auto", "If offered, and always with a password"],
  ["required", "Always"],
  ["none", "None, not even for the password"],
];

const EVENTS: Record<Topic, string> = {
  "job.succeeded": "A job succeeded",
  "job.failed": "A job failed",
  "job.cancelled": "A job was cancelled",
  "approval.waiting": "A plan waits for approval",
  "cluster.drift": "A cluster drifted",
  "cluster.unhealthy": "A cluster is not healthy",
  "host.returned": "A lost host came back",
  "autopilot.held": "The autopilot holds back",
  "snapshot.failed": "A snapshot failed",
  "certificate.expiring": "A certificate nears its end",
  "backup.failed": "A backup failed",
};

export function kindTitle(channel: Channel): string {
  return KINDS[channel.kind as Kind].title;
}

export function ChannelForm({ channel, onDone }: { channel?: Channel; onDone: () => void }): VNode {
  const [kind, setKind] = useState((channel?.kind ?? "ntfy") as Kind);
  const secretName = KINDS[kind].secret;
  const save = ({
    name = "",
    url = KINDS[kind].url,
    from,
    to,
    username,
    tls,
    secret,
    dropSecret,
    chat,
    authority,
    events,
  }: Fields): Promise<void> =>
    api("PUT /channels/{name}", {
      path: { name },
      query: { create: !channel },
      body: {
        url,
        from,
        username,
        tls: tls as Encryption | undefined,
        secret: secret ?? (dropSecret && ""),
        chat,
        authority,
        kind,
        to: to ? words(to) : undefined,
        events: words(events) as Topic[],
      },
    }).then(onDone);
  return (
    <Form
      title={channel ? `Edit ${channel.name}` : "Add a channel"}
      clears
      look="primary"
      submit="Save the channel"
      run={save}
      onCancel={channel && onDone}
    >
      <div class="fields">
        <Input
          label="Name"
          name="name"
          required
          defaultValue={channel?.name}
          readOnly={!!channel}
          placeholder="phone"
        />
        <Select
          label="Kind"
          choices={Object.entries(KINDS).map(([key, { title }]) => [key, title])}
          value={kind}
          onChange={(event) => setKind(event.currentTarget.value as Kind)}
        />
        <Input
          label="Address"
          name="url"
          required={kind !== "telegram"}
          defaultValue={channel?.url}
          placeholder={KINDS[kind].url}
          help={KINDS[kind].help}
        />
        {kind === "telegram" && (
          <Input
            label="Chat"
            name="chat"
            required
            defaultValue={channel?.chat}
            help="Its number, or a channel's @name."
          />
        )}
        {kind === "email" && (
          <>
            <Input label="From" name="from" type="email" required defaultValue={channel?.from} />
            <Input label="To" name="to" required defaultValue={channel?.to?.join(", ")} />
            <Input label="User name" name="username" defaultValue={channel?.username} />
            <Select label="Encryption" name="tls" choices={ENCRYPTION} initial={channel?.tls ?? "auto"} />
          </>
        )}
        {secretName && (
          <Input
            label={secretName}
            name="secret"
            type="password"
            autocomplete="off"
            placeholder={channel?.secret ? "Stored" : ""}
          />
        )}
      </div>
      {channel?.secret && (kind === "ntfy" || kind === "email") && (
        <Check label={`Remove the stored ${secretName?.toLowerCase()}`} name="dropSecret" />
      )}
      <fieldset class="checks">
        <legend>Tell it when</legend>
        {Object.entries(EVENTS).map(([event, label]) => (
          <Check
            key={event}
            label={label}
            name="events"
            value={event}
            defaultChecked={channel?.events?.includes(event as Topic) ?? true}
          />
        ))}
      </fieldset>
      <details>
        <summary>Its own certificate authority</summary>
        <Area
          label="Certificate authority"
          name="authority"
          defaultValue={channel?.authority}
          help="In PEM, if the system's authorities do not vouch for the receiver."
        />
      </details>
    </Form>
  );
}
