import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Role, Session } from "./api/types";

export const ROLES: Role[] = ["viewer", "planner", "operator", "admin"];

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}

/** Only decides what is offered. The server checks every request. */
export function useMay(role: Role, cluster?: string): boolean {
  const { role: everywhere, clusters = {} } = useSession();
  const held = [everywhere, ...(cluster === "*" ? Object.values(clusters) : [clusters[cluster ?? ""]])];
  return held.some((given) => given && ROLES.indexOf(given as Role) >= ROLES.indexOf(role));
}
