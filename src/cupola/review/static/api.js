// The JSON API. The token comes from the address that `cupola review` printed.

const token = new URLSearchParams(location.search).get("token");

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** An address that an image or a link can use, since neither can send a header. */
export function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ ...query, token })}`;
}

export async function call(method, path, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const headers = { Authorization: `Bearer ${token}`, ...(json && { "Content-Type": "application/json" }) };
  const response = await fetch(`/api/${path}`, { method, headers, body: json ? JSON.stringify(body) : body }).catch(() => {
    throw new ApiError(0, "Cupola is not answering. Start `cupola review` again and open the address that it prints.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new ApiError(response.status, Array.isArray(detail) ? detail.map((item) => item.msg).join("; ") : detail);
}
