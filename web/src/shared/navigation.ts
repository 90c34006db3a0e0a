import { useEffect, useState } from "preact/hooks";

export function navigate(address: string, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  window.dispatchEvent(new PopStateEvent("popstate"));
  window.scrollTo(0, 0);
}

/** The current address. Plain links within the dashboard change it without loading the page again. */
export function useAddress(): URL {
  const [address, setAddress] = useState(location.href);
  useEffect(() => {
    const update = (): void => setAddress(location.href);
    const follow = (event: MouseEvent): void => {
      const href = (event.target as Element).closest("a")?.getAttribute("href");
      if (
        !href?.startsWith("/") ||
        /^\/(api|manual)\//.test(href) ||
        event.button ||
        event.metaKey ||
        event.ctrlKey ||
        event.shiftKey
      )
        return;
      event.preventDefault();
      navigate(href);
    };
    window.addEventListener("popstate", update);
    document.addEventListener("click", follow);
    return () => {
      window.removeEventListener("popstate", update);
      document.removeEventListener("click", follow);
    };
  }, []);
  return new URL(address);
}
