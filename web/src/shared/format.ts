export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function moment(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** For a time that people in several places agree on. */
export function zonedMoment(time: string): string {
  return new Date(time).toLocaleString(undefined, {
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
}

/** The server's sentences have their times in UTC. */
export function withLocalTimes(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, zonedMoment);
}

/** Made once, since that costs far more than using it, and a log has a time on every row. */
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function clock(time: string): string {
  return CLOCK.format(new Date(time));
}

const UNITS = ["KiB", "MiB", "GiB", "TiB"];

export function size(bytes: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log2(Math.abs(bytes)) / 10), 1), UNITS.length);
  const amount = bytes / 1024 ** power;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${UNITS[power - 1]}`;
}

/** Of a size as the server writes it. */
export function bytes(text: string): number {
  return Number.parseFloat(text) * 1024 ** (UNITS.indexOf(text.slice(-3)) + 1);
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function ago(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${count(minutes, "minute")} ago`;
  return `${minutes < 2880 ? count(Math.floor(minutes / 60), "hour") : count(Math.floor(minutes / 1440), "day")} ago`;
}

export function roughly(seconds: number): string {
  if (seconds < 50) return "under a minute";
  return `about ${seconds < 5400 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour")}`;
}

export function words(text = ""): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** From "100-105, 110". */
export function vmidsIn(text = ""): number[] {
  return words(text.replace(/\s*[-–]\s*/g, "-")).flatMap((word) => {
    const [first = Number.NaN, last = first] = /^\d{1,9}(-\d{1,9})?$/.test(word) ? word.split("-").map(Number) : [];
    if (!(last >= first && last - first < 1000))
      throw new Error(`"${word}" is neither a VMID nor a range of up to 1000, such as 100-105.`);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/** Any JSON value on one line. */
export function plain(value: unknown): string {
  if (Array.isArray(value)) return value.map(plain).join("; ") || "none";
  if (value === null || value === undefined) return "none";
  if (typeof value !== "object") return String(value);
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return members.map(([key, member]) => `${key}: ${plain(member)}`).join(", ") || "none";
}

export function roleName(role: string | null): string {
  return role === "controlplane" ? "control plane" : (role ?? "machine");
}
