// The token, what this browser remembers, and the requests.

const BASE = location.pathname.replace(/\/?$/, "/");
const LEARNING_STORE = "auto-approval-llm/learning-store";
const REQUEST_TIMEOUT = 15_000; // This is longer than the server waits for its database.

// Returns `get` and `set` for one JSON value in the browser's storage. Each mounted page has its own.
function storedValue(storage, name) {
  const key = `habitus-${name}@${BASE}`;
  return {
    get: () => JSON.parse(storage.getItem(key)),
    set: (value) => (value ? storage.setItem(key, JSON.stringify(value)) : storage.removeItem(key)),
  };
}

// This is {token, worked}, where `worked` says that the server has accepted the token before.
const storedToken = storedValue(sessionStorage, "token");
// This is the {user, workspace, preset} that the owner last picked.
const storedScope = storedValue(sessionStorage, "scope");
// These are the paused scopes. The database keeps no name for a workspace that is only paused.
const storedPauses = storedValue(localStorage, "paused");

// Returns the token in a link's fragment or query, if it has one. Only ASCII escapes are decoded.
function tokenIn(link) {
  const found = link.match(/[#?&]token=([^#?&\s]+)/)?.[1];
  return found?.replace(/%([0-7][0-9a-f])/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));
}

// Moves the token from the address to this tab's storage, so that it is not copied or shown with the address.
function takeToken() {
  const token = tokenIn(`${location.hash}${location.search}`);
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  storedToken.set({ token });
  storedScope.set(null);
}

// A request that failed. `code` is the API's, or says why the API gave no reply.
class Failure extends Error {
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }

  // Returns what the owner is told. The server's own detail is English, so it is added only in English.
  get text() {
    const text = lookUp(`error.${this.code}`) ?? t("error.other");
    return language === "en" && this.message ? `${text} (${visible(this.message)})` : text;
  }
}

// Calls the API, and returns the reply's value or throws a Failure. `where` is {user, workspace, preset}, or
// some of them. The server refuses if `user` is no longer the one who is signed in.
async function request(method, path, body, where) {
  const { token = "", worked } = storedToken.get() ?? {};
  const query = where?.workspace
    ? `?${new URLSearchParams({ workspace: where.workspace, preset: where.preset })}`
    : "";
  const headers = {
    authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}`, // Other characters would make `fetch` throw.
    "content-type": "application/json",
    "x-habitus-user": encodeURIComponent(where?.user ?? ""),
  };
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT);
  const options = { method, headers, body: body && JSON.stringify(body), redirect: "manual", signal };
  const response = await fetch(`${location.origin}${BASE}api/${path}${query}`, options).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (reply?.ok) {
    if (!worked && storedToken.get()?.token === token) storedToken.set({ token, worked: true });
    return reply.value;
  }
  if (reply?.ok === false) throw refusalFailure(reply, { token, worked });
  // A redirect, or a refusal that is not the API's, comes from the host's own sign-in in front of the page.
  if (response?.type === "opaqueredirect" || [401, 403].includes(response?.status))
    throw new Failure("signed-out");
  throw new Failure(signal.aborted ? "silent" : "offline");
}

// Returns the Failure for a refusal of the API's. If the token was refused, it says what is wrong with that.
function refusalFailure(reply, { token, worked }) {
  if (reply.error !== "unauthorized")
    return reply.cause ? new Failure(reply.cause) : new Failure(reply.error, reply.message);
  if (worked) return new Failure("token-changed");
  return new Failure(token ? "token-wrong" : "token-missing");
}

// Has the browser download a value as a JSON file.
function saveAsJson(name, value) {
  const href = URL.createObjectURL(
    new Blob([`${JSON.stringify(value, null, 2)}\n`], { type: "application/json" }),
  );
  drawNode(null, h("a", { href, download: name })).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
