// The JSON API. The token comes from the address that `cupola review` printed.

const PATIENCE_MS = 20_000;
const NO_ANSWER = "Cupola is not answering";
const RESTARTED = "Cupola has been started again; open the address that it printed in another tab, and keep this one open";

const token = () => new URLSearchParams(location.search).get("token");

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may yet succeed. It may even have arrived. */
  get passing() {
    return this.status === 0 || this.status === 401 || this.status >= 500;
  }
}

/** Keep some of the page's state in its address, so that a reload comes back to it. */
export function keepInAddress(query, hash = location.hash) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  url.hash = hash;
  if (url.href !== location.href) history.replaceState(null, "", url);
}

/** An address that an image or a link can use, since neither can send a header. */
export function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ ...query, token: token() })}`;
}

/** Rejects if `promise` takes so long that the server must have hung. */
export function inTime(promise) {
  const late = new Promise((_, reject) => setTimeout(reject, PATIENCE_MS, new ApiError(0, NO_ANSWER)));
  return Promise.race([promise, late]);
}

export async function call(method, path, body) {
  const upload = body instanceof FormData;
  const json = body !== undefined && !upload;
  const headers = { Authorization: `Bearer ${token()}`, ...(json && { "Content-Type": "application/json" }) };
  const signal = upload ? null : AbortSignal.timeout(PATIENCE_MS);
  const lost = () => Promise.reject(new ApiError(0, NO_ANSWER));
  const response = await fetch(`/api/${path}`, { method, headers, signal, body: json ? JSON.stringify(body) : body }).catch(lost);
  if (response.ok) return response.json().catch(lost);
  if (response.status === 401) throw new ApiError(401, RESTARTED);
  const { detail } = await response.json().catch(() => ({ detail: `Cupola failed with error ${response.status}` }));
  throw new ApiError(response.status, Array.isArray(detail) ? detail.map((item) => item.msg).join("; ") : detail);
}

// A tab on a restarted server hands its token to the older tabs of the same desk, so that they can save what they hold.
const tabs = new BroadcastChannel(document.body.dataset.desk);
tabs.addEventListener("message", ({ data }) => keepInAddress({ token: data }));
tabs.postMessage(token());
