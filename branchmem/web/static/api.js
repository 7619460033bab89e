// Calls the server with the token that the login link brought.

const KEY = "branchmem-token";

const address = new URL(location);
if (address.searchParams.has("token")) {
  localStorage.setItem(KEY, address.searchParams.get("token"));
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/** Parameters that are empty are left out. */
export const queryOf = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));

export const get = (route, parameters = {}) => call(`${route}?${queryOf(parameters)}`);

export const post = (route, body) => call(route, { method: "POST", body: JSON.stringify(body) });

async function call(route, options) {
  const headers = {
    Authorization: `Bearer ${localStorage.getItem(KEY)}`,
    "Content-Type": "application/json",
  };
  const response = await fetch(`/api/${route}`, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer. Start it again with `branchmem serve`.");
  });
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.detail ?? `The server failed with status ${response.status}.`);
}
