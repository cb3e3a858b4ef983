// A publisher, its subscribers and the publishing log.

/* exported sitesPage, choose */
/* global h, svg, api, link, count, plural, span, moment, badge, problem, empty, table, card, heading, action, ask,
   tabs, TONES */

/**
 * Finds the job of that kind that a page is about, and makes the tabs for the others.
 * @type {(page: string, kind: string, name?: string) => Promise<[Data | undefined, Child]>}
 */
async function choose(page, kind, name) {
  /** @type {Data[]} */
  const jobs = (await api(['jobs'])).jobs.filter((/** @type {Data} */ job) => job.kind === kind);
  const waiting = (/** @type {Data} */ job) => (job.run || job.last_run || {}).rejected || 0;
  const chosen = name ? jobs.find((job) => job.name === name) : jobs.find(waiting) || jobs[0];
  if (name && !chosen) throw new Error(`the job file has no such job as ${name}`);
  return [chosen, jobs.length > 1 && tabs('Jobs', jobs.map((job) => [
    waiting(job) ? `${job.name} (${count(waiting(job))})` : job.name, link(page, job.name), job === chosen]))];
}

/** @type {(site: Data) => string} */
function siteState(site) {
  if (site.service_lock) return 'locked';
  if (!site.active) return 'inactive';
  const outcome = site.log.length > 0 ? site.log[0].outcome.split(':')[0] : 'new';
  if (outcome !== 'done' && outcome !== 'running') return outcome;
  return site.behind_seconds > 10 ? 'behind' : 'in step';
}

/** @type {(publisher: string, sites: Data[], chosen?: string) => SVGElement} */
function siteMap(publisher, sites, chosen) {
  const isNarrow = window.innerWidth < 700;
  const isCrowded = sites.length > (isNarrow ? 8 : 14);
  const [across, down] = isNarrow ? [120, 125] : [350, 105];
  const short = (/** @type {string} */ name) => (name.length > 16 ? `${name.slice(0, 15)}…` : name);
  const nodes = sites.map((site, i) => {
    const angle = Math.PI * (1 + (2 * i) / sites.length + (sites.length % 4 === 0 ? 1 / sites.length : 0));
    const reach = sites.length > 40 ? 1.2 - 0.25 * (i % 3) : 1;
    const [x, y] = [Math.round(Math.cos(angle) * across * reach), Math.round(Math.sin(angle) * down * reach)];
    const state = siteState(site);
    const tone = TONES[state] || 'plain';
    const href = link('sites', publisher, site.name);
    const below = y >= 0 ? y + 34 : y - 40;
    return [
      svg('path', { class: `wire ${tone}`, d: `M0 0C${x / 2} 0 ${x / 2} ${y} ${x} ${y}` }),
      svg('a', { class: tone, href, 'aria-current': site.name === chosen && 'true' },
        svg('title', {}, `${site.name}: ${state}`), svg('circle', { cx: x, cy: y, r: isCrowded ? 7 : 15 }),
        !isCrowded && [svg('text', { x, y: below }, short(site.name)),
          svg('text', { class: 'state', x, y: below + 16 }, state)])];
  });
  const viewBox = [-across - 65, -down - 60, 2 * across + 130, 2 * down + 120].join(' ');
  const half = Math.max(44, short(publisher).length * 4 + 16);
  return svg('svg', { class: 'map', viewBox, role: 'group', 'aria-label': 'The publisher and its sites' },
    nodes.map((node) => node[0]), nodes.map((node) => node[1]),
    svg('rect', { class: 'hub', x: -half, y: -21, width: 2 * half, height: 42, rx: 12 }),
    svg('text', { class: 'hub-name', y: 5 }, short(publisher)));
}

/** @type {(path: string[], name: string) => Promise<string>} */
async function recover(path, name) {
  const post = (/** @type {Data} */ body) => api([...path, 'recover'], { method: 'POST', body });
  const plan = await post({ dry_run: true }).then(
    ({ notes }) => h('ul', {}, notes.map((/** @type {string} */ note) => h('li', {}, note))), problem);
  const choice = await ask(`Recover ${name}`, [plan, h('p.muted', {},
    'Rebuild makes all its rows the publisher’s instead, and saves those that differ as conflicts.')],
  ['Recover', 'Rebuild']);
  if (choice) await post({ rebuild: choice === 'Rebuild' });
  return choice && `${name} is back in service.`;
}

/** @type {(publisher: string, site: Data) => Child} */
function siteAction(publisher, { name, active, service_lock: lock }) {
  const path = ['publishers', publisher, 'subscribers', name];
  if (lock) return action('Recover', name, () => recover(path, name), true);
  return action(active ? 'Deactivate' : 'Activate', name, () =>
    api([...path, active ? 'deactivate' : 'activate'], { method: 'POST' })
      .then(() => `${name} is ${active ? 'inactive' : 'active'}.`));
}

/** @type {(publisher: string, sites: Data[]) => HTMLElement} */
function siteTable(publisher, sites) {
  return table(['Site', 'State', 'Last served', 'Backlog#', 'Conflicts#', '#'], sites.map((site) => {
    const outcome = site.active && site.log.length > 0 ? site.log[0].outcome : '';
    const cause = site.service_lock || outcome.replace(/^\w+:? ?/, '');
    const waiting = site.waiting_conflicts;
    return {
      key: site.name,
      cells: [
        [h('a.name', { href: link('sites', publisher, site.name) }, site.name),
          h('small', {}, site.description || site.address), cause && h('small.bad', {}, cause)],
        badge(siteState(site)), moment(site.last_served),
        [plural(site.behind_changes, 'change'), site.behind_seconds > 0 && h('small', {}, span(site.behind_seconds))],
        waiting ? h('a', { href: link('conflicts', publisher) }, `${waiting} waiting`) : '–',
        siteAction(publisher, site)],
    };
  }));
}

/** @type {(sites: Data[]) => HTMLElement} */
function logTable(sites) {
  /** @type {Data[]} */
  const entries = sites.flatMap((site) => site.log.map((/** @type {Data} */ entry) => ({ ...entry, site: site.name })));
  if (entries.length === 0) return empty('No cycles yet', 'Each import and export is listed here.');
  entries.sort((a, b) => String(b.started).localeCompare(a.started));
  return table(['Cycle', 'Outcome', 'Started', 'Last transaction', 'Inserted#', 'Updated#', 'Deleted#'],
    entries.slice(0, 50).map((entry) => ({
      key: `${entry.site} ${entry.direction}`,
      cells: [`${entry.direction === 'import' ? 'Import from' : 'Export to'} ${entry.site} #${entry.cycle}`,
        badge(entry.outcome.split(':')[0]), moment(entry.started), moment(entry.last_transaction),
        ...[entry.inserted, entry.updated, entry.deleted].map(count)],
    })));
}

/** @type {(ends: Data[]) => Child} */
function ownSites(ends) {
  const columns = ['Site', 'Link', 'Last call#'];
  return ends.length > 0 && card('Sites at this server', null, table(columns, ends.map((end) => ({
    key: end.name,
    cells: [[h('span.name', {}, end.name), h('small', {}, end.database), end.error && h('small.bad', {}, end.error)],
      end.dials ? `dials ${end.dials}` : 'the publisher dials',
      end.seconds_since_call === null ? 'none yet' : `${span(end.seconds_since_call)} ago`],
  }))));
}

/** @type {(path: string[]) => Promise<Child>} */
async function sitesPage([name, chosen]) {
  const [[job, others], { sites: ends }] = await Promise.all([choose('sites', 'publisher', name), api(['sites'])]);
  if (!job) {
    return [heading('Sites'), ownSites(ends) || card('', null, empty('No publisher',
      'For two-way replication, name the publisher in the job file.',
      'publishers:\n  office:\n    database: postgres://app@db/shop\n    follow: true'))];
  }
  const path = ['publishers', job.name, 'subscribers'];
  const [{ subscribers }, one] = await Promise.all([api(path), chosen && api([...path, chosen])]);
  const top = heading('Sites', `${job.name}, at ${job.source}${job.paused ? ', is paused' : ''}`, others);
  if (subscribers.length === 0) {
    return [top, card('', null, empty('No subscribers', 'Add one, and its first cycle copies the tables.',
      'syncline subscriber add PUBLISHER north site:north'))];
  }
  return [top, card('', null, siteMap(job.name, subscribers, chosen), siteTable(job.name, one ? [one] : subscribers)),
    card(one ? `Publishing log of ${chosen}` : 'Publishing log: each site’s latest cycle',
      one && h('a', { href: link('sites', job.name) }, 'All sites'), logTable(one ? [one] : subscribers)),
    ownSites(ends)];
}
