// Calls the server with the token that a login link brought.

const KEY = "branchmem-token";
const SIGNED_OUT =
  "This browser is not logged in, or its token was replaced. " +
  "Open the link that `branchmem serve` printed.";

/** A request that failed. `status` is 0 where the server gave no answer. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const address = new URL(location);
let linked = address.searchParams.get("token");
address.searchParams.delete("token");
history.replaceState(null, "", address);

/** Parameters that are empty are left out. */
export const queryOf = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));

export const get = (route, parameters = {}) => call(`${route}?${queryOf(parameters)}`);

export const post = (route, body) => call(route, { method: "POST", body: JSON.stringify(body) });

async function call(route, options) {
  const response = await send(route, options).catch(() => {
    throw new Failure("The server does not answer. Start it again with `branchmem serve`.", 0);
  });
  if (response.ok) return response.json();
  const { status } = response;
  const { detail = `The server failed with status ${status}.` } = await response
    .json()
    .catch(() => ({}));
  throw new Failure(status === 401 ? SIGNED_OUT : detail, status);
}

/** Every tab shares the kept token, so a link's replaces it only once the server has taken it. */
async function send(route, options) {
  const token = linked ?? localStorage.getItem(KEY);
  const headers = {
    Authorization: `Bearer ${token?.replace(/[^!-~]/g, "")}`,
    "Content-Type": "application/json",
  };
  const response = await fetch(`/api/${route}`, { headers, ...options });
  if (token !== linked || linked === null) return response;
  linked = null;
  if (response.status === 401) return send(route, options);
  localStorage.setItem(KEY, token);
  return response;
}
