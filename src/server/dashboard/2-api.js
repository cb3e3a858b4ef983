// The token is sent as a header and is in no cookie, so no other site's page can act with it.

/* exported session, api, link, keepToken, token */

/** @type {{scope: string, version: string}} */
const session = { scope: '', version: '' };

/** @type {() => string} */
function token() {
  return sessionStorage.getItem('token') || localStorage.getItem('token') || '';
}

/** @type {(secret: string, lasts?: boolean) => void} */
function keepToken(secret, lasts = false) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem('token');
  if (secret) (lasts ? localStorage : sessionStorage).setItem('token', secret);
}

/** @type {(parts: Array<string | number>) => string} */
function pathOf(parts) {
  return parts.map(encodeURIComponent).join('/');
}

/** @type {(...parts: Array<string | number>) => string} */
function link(...parts) {
  return `#/${pathOf(parts)}`;
}

/**
 * Integers that a double would round become strings.
 * @type {(text: string) => any}
 */
function parseExactly(text) {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\deE]+/g;
  return JSON.parse(text.replace(tokens, (each) => (/^-?\d{16,}$/.test(each) ? `"${each}"` : each)));
}

/**
 * Throws an Error with the server's `hint` and `status`.
 * @type {(path: Array<string | number>, options?: {method?: string, query?: Data, body?: Data}) => Promise<any>}
 */
async function api(path, { method = 'GET', query = {}, body } = {}) {
  const response = await fetch(`api/v1/${pathOf(path)}?${new URLSearchParams(query)}`, {
    method,
    headers: { Authorization: `Bearer ${token()}`, 'Content-Type': 'application/json' },
    body: body && JSON.stringify(body),
  }).catch(() => null);
  if (!response || response.headers.get('Content-Type') !== 'application/json') {
    throw Object.assign(new Error('the server does not answer'), { hint: 'See that syncline serve is running.' });
  }
  const answer = parseExactly(await response.text());
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error.message), { hint: answer.error.hint, status: response.status });
}
