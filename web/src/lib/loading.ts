// Fetching what a view shows, and keeping it current.
import { useEffect, useRef, useState } from "preact/hooks";
import { encode, type Parameters } from "./address.ts";
import { get } from "./api.ts";
import type { Documents } from "./documents.ts";

export interface Loaded<T> {
  value?: T;
  error?: Error;
  /** The value, if there is one, answers an earlier question. */
  pending: boolean;
}

/** Asks again after `seconds`; with a `revision`, only if that has changed too. */
export interface Refresh {
  seconds: number;
  revision?: string;
}

// A slow answer is asked for less often, so that an open page takes little from the loads.
const restPerWork = 10;
const glanceMilliseconds = 250;

const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** `key` stands for the question. A null one asks nothing. */
export function useLoaded<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  refresh?: Refresh,
): Loaded<T> {
  const [state, setState] = useState<{ key?: string; value?: T; error?: Error }>({});
  const latest = useRef(refresh);
  latest.current = refresh;

  useEffect(() => {
    if (key === null) return setState({});
    const controller = new AbortController();
    const { signal } = controller;
    const follow = async () => {
      while (!signal.aborted) {
        const start = performance.now();
        let seen = latest.current?.revision;
        try {
          const value = await load(signal);
          // An equal answer keeps its identity, so that nothing is drawn again.
          const isSame = (old?: T) => JSON.stringify(old) === JSON.stringify(value);
          if (!signal.aborted) setState((old) => ({ key, value: isSame(old.value) ? old.value : value }));
        } catch (error) {
          seen = undefined;
          if (signal.aborted) return;
          setState((old) => ({ key, value: old.key === key ? old.value : undefined, error: error as Error }));
        }
        if (!latest.current) return;
        await sleep(Math.max(latest.current.seconds * 1000, (performance.now() - start) * restPerWork));
        const isCurrent = () => seen !== undefined && seen === latest.current?.revision;
        while (!signal.aborted && (document.hidden || isCurrent())) await sleep(glanceMilliseconds);
      }
    };
    follow();
    return () => controller.abort();
  }, [key]);

  if (key === null) return { pending: false };
  return state.key === key ? { ...state, pending: false } : { value: state.value, pending: true };
}

export function useDocument<Name extends keyof Documents>(
  name: Name,
  parameters: Parameters | null,
  refresh?: Refresh,
) {
  return useLoaded(parameters && name + encode(parameters), (signal) => get(name, parameters ?? {}, signal), refresh);
}
