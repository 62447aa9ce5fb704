// The token lasts as long as the tab, and never stays in the address.
const item = "token";

export function token(): string | null {
  return sessionStorage.getItem(item);
}

export function setToken(value: string): void {
  sessionStorage.setItem(item, value);
}

/** Whether the address held one. */
export function takeTokenFromAddress(): boolean {
  const [, value] = location.hash.match(/^#token=(.*)/) ?? [];
  if (value === undefined) return false;
  // A plus is part of the token, and no space.
  setToken(new URLSearchParams(`token=${value.replaceAll("+", "%2B")}`).get("token") ?? "");
  history.replaceState(null, "", location.pathname);
  return true;
}
