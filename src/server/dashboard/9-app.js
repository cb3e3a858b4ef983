// The frame, the login, and the loop that keeps a page fresh.

/* exported refresh */
/* global h, svg, show, byId, api, link, session, token, keepToken, problem, heading, jobsPage, runsPage, sitesPage,
   conflictsPage, rejectsPage, adaptersPage */

/**
 * A page with buttons for single rows has no period, so that nothing moves under the pointer.
 * @type {Array<{name: string, make: (path: string[], query: URLSearchParams) => Promise<Child>, seconds?: number}>}
 */
const PAGES = [
  { name: 'Jobs', make: jobsPage, seconds: 1 },
  { name: 'Runs', make: runsPage, seconds: 2 },
  { name: 'Sites', make: sitesPage, seconds: 2 },
  { name: 'Conflicts', make: conflictsPage },
  { name: 'Rejects', make: rejectsPage },
  { name: 'Adapters', make: adaptersPage, seconds: 3 },
];

let turn = 0;
let timer = 0;
let shownHash = '';

/** @type {() => Child} */
function brand() {
  return [svg('svg', { viewBox: '0 0 24 24', 'aria-hidden': 'true' },
    svg('path', { d: 'M2 3q10 13 20 0M2 9q10 13 20 0M2 15q10 13 20 0' })), 'Syncline'];
}

/** @type {(error: Data | null) => void} */
function showLogin(error) {
  const onsubmit = (/** @type {any} */ event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    keepToken(String(data.get('token')).replace(/[^!-~]/g, ''), data.has('lasts'));
    refresh();
  };
  document.title = 'Log in · Syncline';
  show(byId('app'), [h('main.login', { 'data-key': 'login' }, h('form.card', { onsubmit }, h('h1.brand', {}, brand()),
    h('label', {}, 'Token',
      h('input', { id: 'token', name: 'token', type: 'password', required: true, autocomplete: 'current-password' })),
    h('label.check', {}, h('input', { name: 'lasts', type: 'checkbox' }), 'Stay logged in on this device'),
    h('div', {}, problem(error)), h('button.main', {}, 'Log in'),
    h('small', {}, 'The first token was made when the server first started. For another, run ',
      h('code', {}, 'syncline token add admin --name NAME'))))]);
  byId('token').select();
}

/** @type {(current: string) => HTMLElement} */
function frame(current) {
  const logOut = () => {
    keepToken('');
    refresh();
  };
  return h('header.top', {}, h('button.skip', { onclick: () => focusHeading() }, 'Skip to the content'),
    h('a.brand', { href: link('jobs'), title: `Syncline ${session.version}` }, brand()),
    h('nav', { 'aria-label': 'Pages' }, PAGES.map(({ name }) =>
      h('a', { href: link(name.toLowerCase()), 'aria-current': name === current && 'page' }, name))),
    h('div.tools', {}, session.scope === 'read' && h('span.muted', {}, 'Read-only'),
      h('button', { onclick: logOut }, 'Log out')));
}

/** @type {() => void} */
function focusHeading() {
  const title = document.querySelector('h1');
  if (title) title.focus({ preventScroll: true });
}

/** @type {() => Promise<void>} */
async function refresh() {
  const own = ++turn;
  clearTimeout(timer);
  if (!token()) return showLogin(null);
  const { hash } = location;
  const [path, query] = hash.slice(2).split('?');
  const [first, ...rest] = path.split('/');
  const page = PAGES.find(({ name }) => name.toLowerCase() === first) || PAGES[0];
  let { seconds } = page;
  let content;
  let notice;
  if (hash !== shownHash) byId('app').setAttribute('aria-busy', 'true');
  try {
    const server = await api(['server']);
    Object.assign(session, server);
    notice = server.job_file_error && { message: 'The job file was not reloaded:', hint: server.job_file_error };
    content = await page.make(rest.map(decodeURIComponent), new URLSearchParams(query));
  } catch (/** @type {any} */ error) {
    if (own === turn && (error.status === 401 || error.status === 403)) {
      keepToken('');
      byId('app').removeAttribute('aria-busy');
      return showLogin({ message: error.status === 401 ? 'That token is not valid.' : 'That token may not log in.' });
    }
    seconds = 3;
    notice = { message: `This page is not up to date: ${error.message}.`, hint: error.hint };
  }
  if (own !== turn) return undefined;
  byId('app').removeAttribute('aria-busy');
  // What was shown stays, with whatever has been typed.
  if (!content && hash === shownHash && byId('notice')) {
    show(byId('notice'), [...h('div', {}, problem(notice)).childNodes]);
  } else {
    show(byId('app'), [frame(page.name), h('main', { 'data-key': path },
      h('div', { id: 'notice' }, problem(notice)), content || heading(page.name))]);
  }
  document.title = `${page.name} · Syncline`;
  if (shownHash.split('?')[0] !== hash.split('?')[0]) focusHeading();
  shownHash = hash;
  if (seconds) timer = setTimeout(() => document.hidden || refresh(), seconds * 1000);
  return undefined;
}

if (location.hash.startsWith('#token=')) keepToken(location.hash.slice(7));
if (!location.hash.startsWith('#/')) history.replaceState(null, '', link('jobs'));
window.addEventListener('hashchange', () => {
  window.scrollTo(0, 0);
  refresh();
});
document.addEventListener('visibilitychange', () => document.hidden || refresh());
refresh();
