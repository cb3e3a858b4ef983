// What all pages are made of.

/* exported count, plural, span, moment, badge, problem, empty, table, card, heading, action, ask, tabs, cell, keyText,
   pager, tiles, toast */
/* global h, byId, session, refresh */

/** @type {(number: number) => string} */
function count(number) {
  return Math.round(number).toLocaleString('en');
}

/** @type {(number: number, noun: string) => string} */
function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** @type {(seconds: number | null) => string} */
function span(seconds) {
  if (seconds === null) return '–';
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  /** @type {Array<[number, string]>} */
  const units = [[86400, 'd'], [3600, 'h'], [60, 'min'], [0, 's']];
  const [size, unit] = units.filter((each) => seconds >= 2 * each[0])[0];
  const amount = seconds / (size || 1);
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${unit}`;
}

/** @type {(text: string | null) => Child} */
function moment(text) {
  if (!text) return '–';
  const date = new Date(`${text.slice(0, 19).replace(' ', 'T')}Z`);
  const isToday = date.toDateString() === new Date().toDateString();
  const shown = isToday ? date.toLocaleTimeString() : date.toLocaleString();
  return h('time', { datetime: date.toISOString(), title: text }, shown);
}

/** @type {Record<string, string>} */
const TONES = {
  done: 'good', following: 'good', 'in step': 'good', connected: 'good',
  running: 'busy', behind: 'busy', syncing: 'busy',
  attention: 'warn', held: 'warn', waiting: 'warn', interrupted: 'warn', away: 'warn', unreachable: 'warn',
  failed: 'bad', failing: 'bad', locked: 'bad',
};

/** @type {(state: string) => HTMLElement} */
function badge(state) {
  return h(`span.badge.${TONES[state] || 'plain'}`, {}, state);
}

/** @type {(error: Data | null) => Child} */
function problem(error) {
  return error && h('p.problem', { role: 'alert' }, h('strong', {}, error.message), error.hint && ` ${error.hint}`);
}

/** @type {(title: string, advice: string, example?: string) => HTMLElement} */
function empty(title, advice, example = '') {
  return h('div.empty', {}, h('strong', {}, title), h('p', {}, advice), example && h('pre', {}, example));
}

/**
 * A column's name ends in # if it holds numbers. On a phone, each row becomes a list.
 * @type {(columns: string[], rows: Array<{key: string | number, cells: Child[]}>) => HTMLElement}
 */
function table(columns, rows) {
  const names = columns.map((name) => name.replace('#', ''));
  const classes = columns.map((name) => (name.endsWith('#') ? '.number' : ''));
  return h('table.list', {},
    h('thead', {}, h('tr', {}, names.map((name, i) => h(`${name ? 'th' : 'td'}${classes[i]}`, {}, name)))),
    h('tbody', {}, rows.map(({ key, cells }) => h('tr', { 'data-key': key },
      cells.map((each, i) => h(`td${classes[i]}`, { 'data-label': i > 0 && names[i] }, h('div', {}, each)))))));
}

/** @type {(title: Child, tools: Child, ...content: Child[]) => HTMLElement} */
function card(title, tools, ...content) {
  return h('section.card', {}, title && h('header', {}, h('h2', {}, title), h('div.tools', {}, tools)), content);
}

/** @type {(title: Child, subtitle?: Child, tools?: Child) => HTMLElement} */
function heading(title, subtitle = null, tools = null) {
  return h('div.heading', {}, h('div', {}, h('h1', { tabindex: -1 }, title), h('p.muted', {}, subtitle)),
    h('div.tools', {}, tools));
}

/** @type {(figures: Array<[string, Child, string?]>) => HTMLElement} */
function tiles(figures) {
  return h('dl.tiles', {}, figures.map(([name, value, tone]) => h('div', {}, h('dt', {}, name),
    h('dd', { class: tone }, value))));
}

/** @type {(label: string, choices: Array<[string, string, boolean]>) => HTMLElement} */
function tabs(label, choices) {
  return h('nav.tabs', { 'aria-label': label },
    choices.map(([name, href, isCurrent]) => h('a', { href, 'aria-current': isCurrent && 'true' }, name)));
}

/** @type {(offset: number, size: number, total: number, linkTo: (offset: number) => string) => Child} */
function pager(offset, size, total, linkTo) {
  return total > size && h('p.pager', {}, offset > 0 && h('a', { href: linkTo(Math.max(offset - size, 0)) }, 'Back'),
    `${count(offset + 1)}–${count(Math.min(offset + size, total))} of ${count(total)}`,
    offset + size < total && h('a', { href: linkTo(offset + size) }, 'Next'));
}

/** @type {(value: any) => Child} */
function cell(value) {
  if (value === null || value === undefined || value === '') return h('i.muted', {}, value === '' ? 'empty' : 'NULL');
  const text = typeof value === 'object' ? JSON.stringify(value) : String(value);
  return h('bdi', {}, text.length > 2000 ? `${text.slice(0, 2000)}…` : text);
}

/** @type {(key: any) => string} */
function keyText(key) {
  return Object.entries(typeof key === 'object' && key ? key : {}).map((pair) => pair.join(' = ')).join(', ');
}

let toastTimer = 0;

/** @type {(text: string, isBad?: boolean) => void} */
function toast(text, isBad = false) {
  byId('toast').replaceChildren(h(isBad ? 'p.bad' : 'p', {}, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId('toast').replaceChildren(), isBad ? 15000 : 4000);
}

/** @type {Set<string>} */
const pendingActions = new Set();

/**
 * A button for administrators. `work` gives what to say afterwards.
 * @type {(label: string, subject: string, work: () => Promise<string>, isMain?: boolean) => Child}
 */
function action(label, subject, work, isMain = false) {
  const name = `${label}: ${subject}`;
  const onclick = async () => {
    if (pendingActions.has(name)) return;
    pendingActions.add(name);
    if (document.activeElement) document.activeElement.setAttribute('aria-busy', 'true');
    await work().then((text) => text && toast(text), (error) => toast(`${error.message}. ${error.hint || ''}`, true));
    pendingActions.delete(name);
    refresh();
  };
  const attributes = { type: 'button', 'aria-label': name, 'aria-busy': pendingActions.has(name) && 'true', onclick };
  return session.scope === 'admin' && h(isMain ? 'button.main' : 'button', attributes, label);
}

/**
 * Gives the choice, or nothing.
 * @type {(title: string, content: Child, choices: string[]) => Promise<string>}
 */
function ask(title, content, choices) {
  const dialog = byId('dialog');
  dialog.replaceChildren(h('h2', { id: 'dialog-title' }, title), h('div', {}, content), h('div.tools', {},
    ['', ...choices].map((choice, i) => h(i === 1 ? 'button.main' : 'button',
      { onclick: () => dialog.close(choice) }, choice || 'Cancel'))));
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
