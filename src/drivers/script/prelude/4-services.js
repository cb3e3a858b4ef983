/* exported http, sleep, console, ScriptSession, session */
/* global ask, stringify */

const session = { incremental: undefined, usesIds: false };

function sleep(milliseconds) {
  ask("sleep", Number(milliseconds) || 0);
}

function withQuery(url, query) {
  const pairs = Object.entries(query || {})
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => {
      const text = value instanceof Date ? value.toJSON() : String(value);
      return `${encodeURIComponent(name)}=${encodeURIComponent(text)}`;
    });
  return pairs.length === 0 ? url : `${url}${url.includes("?") ? "&" : "?"}${pairs.join("&")}`;
}

function request(method, url, options = {}) {
  const headers = Object.fromEntries(
    Object.entries(options.headers || {}).map(([name, value]) => [name.toLowerCase(), String(value)]),
  );
  let body = options.body === undefined ? null : options.body;
  if (body !== null && typeof body !== "string" && !(body instanceof Uint8Array)) {
    body = stringify(body);
    headers["content-type"] = headers["content-type"] || "application/json";
  }
  const answer = ask("http", {
    method: String(method).toUpperCase(),
    url: withQuery(String(url), options.query),
    headers,
    body: body instanceof Uint8Array ? body.toHex() : body,
    sendsBytes: body instanceof Uint8Array,
    wantsBytes: Boolean(options.binary),
    timeout: options.timeout === undefined ? 30000 : Number(options.timeout),
    retries: options.retries === undefined ? 5 : Number(options.retries),
    accept: options.accept || [],
  });
  const content = options.binary ? Uint8Array.fromHex(answer.body) : answer.body;
  return { status: answer.status, headers: answer.headers, body: content, json: () => JSON.parse(content) };
}

const http = {
  request,
  get: (url, options) => request("GET", url, options),
  post: (url, body, options) => request("POST", url, { ...options, body }),
};

function logger(level) {
  const show = (part) => (typeof part === "object" && !(part instanceof Error) ? stringify(part) : String(part));
  return (...parts) => void ask("log", level + parts.map(show).join(" ").toWellFormed());
}

const console = { log: logger(""), info: logger(""), warn: logger("warning: "), error: logger("error: ") };

const ScriptSession = {
  logInfo: console.info,
  logWarning: console.warn,
  logError: console.error,
  setIncremental(incremental = true) {
    session.incremental = Boolean(incremental);
  },
  isKnownID(table, id) {
    session.usesIds = true;
    return ask("isKnown", String(table), [id].flat().join("\x1f"));
  },
  enumerateKnownIDs(table, knownBefore) {
    session.usesIds = true;
    const ids = ask("knownIds", String(table), knownBefore === undefined ? null : new Date(knownBefore).toISOString());
    return ids.map((id) => (id.includes("\x1f") ? id.split("\x1f") : id));
  },
};
