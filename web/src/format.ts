export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function moment(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function clock(time: string): string {
  return new Date(time).toLocaleTimeString(undefined, { hour12: false });
}

export function size(bytes: number): string {
  if (bytes < 2 ** 30) return `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  return bytes >= 2 ** 40 ? `${(bytes / 2 ** 40).toFixed(1)} TiB` : `${Math.round(bytes / 2 ** 30)} GiB`;
}

/** Any JSON value on one line. */
export function plain(value: unknown): string {
  if (Array.isArray(value)) return value.map(plain).join("; ") || "none";
  if (value === null || value === undefined) return "none";
  if (typeof value !== "object") return String(value);
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return members.map(([key, member]) => `${key}: ${plain(member)}`).join(", ") || "none";
}

export function fieldsOf(event?: Event): Record<string, string> {
  const entries: Record<string, string> = {};
  new FormData(event?.target as HTMLFormElement).forEach((value, key) => {
    entries[key] = String(value);
  });
  return entries;
}
