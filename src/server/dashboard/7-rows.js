// Rows that wait for a person: conflicts and rejects.

/* exported conflictsPage, rejectsPage */
/* global h, api, link, count, plural, moment, badge, empty, card, heading, action, tabs, cell, keyText, pager, choose,
   refresh */

const PAGE_SIZE = 25;

/** @type {() => HTMLElement} */
function refreshButton() {
  return h('button', { onclick: () => refresh() }, 'Refresh');
}

/** @type {(conflict: Data) => HTMLElement} */
function sideBySide({ publisher_row: ours, subscriber_row: theirs, subscriber, columns }) {
  const sides = [ours, theirs].map((row) => new Map(Object.entries(typeof row === 'string' ? { row } : row || {})));
  const names = [...new Set(sides.flatMap((side) => [...side.keys()]))];
  return h('table.versions', {},
    h('thead', {}, h('tr', {}, ['Column', 'Publisher', subscriber].map((name) => h('th', { scope: 'col' }, name)))),
    h('tbody', {}, names.map((name) => {
      const differs = JSON.stringify(sides[0].get(name)) !== JSON.stringify(sides[1].get(name));
      return h(differs ? 'tr.differs' : 'tr', {},
        h('th', { scope: 'row' }, h('bdi', {}, name), columns.includes(name) && h('small.bad', {}, 'changed by both')),
        sides.map((side) => h('td', {}, side.size === 0 ? h('i.muted', {}, 'no row') : cell(side.get(name)))));
    })));
}

/** @type {(publisher: string, conflict: Data) => HTMLElement} */
function conflictCard(publisher, conflict) {
  const { id, winner, subscriber } = conflict;
  const post = (/** @type {string} */ verb, /** @type {Data} */ body) => () =>
    api(['publishers', publisher, 'conflicts', id, verb], { method: 'POST', body })
      .then(() => 'Done. The next cycle takes it to the sites.');
  const subject = `conflict ${id}`;
  const tools = conflict.waiting
    ? [action('Keep the publisher’s', subject, post('settle', { keep: 'publisher' })),
      action(`Keep ${subscriber}’s`, subject, post('settle', { keep: 'subscriber' }))]
    : winner && action('Put back what lost', subject, post('reverse', {}));
  const verdict = winner === 'both' ? 'each side won a column' : winner && `the ${winner} won`;
  const section = card([h('bdi', {}, conflict.table), ' ', h('bdi.muted', {}, keyText(conflict.key)), ' ',
    badge(conflict.waiting ? 'waiting' : verdict || 'cleared')], tools,
  h('p.cause', {}, moment(conflict.time), ': ', conflict.cause), sideBySide(conflict));
  section.dataset.key = id;
  return section;
}

/** @type {(path: string[], query: URLSearchParams) => Promise<Child>} */
async function conflictsPage([name], query) {
  const [job, others] = await choose('conflicts', 'publisher', name);
  if (!job) {
    return [heading('Conflicts'), card('', null, empty('No publisher', 'Only two-way replication has conflicts.'))];
  }
  const [all, offset, here] = [query.has('all'), Number(query.get('offset')), link('conflicts', job.name)];
  const { total, waiting, conflicts } = await api(['publishers', job.name, 'conflicts'],
    { query: { waiting: !all, offset, limit: PAGE_SIZE } });
  return [
    heading('Conflicts', `${count(waiting)} waiting for a person at ${job.name}.`,
      [others, tabs('Which', [['Waiting', here, !all], ['All', `${here}?all`, all]]), refreshButton()]),
    conflicts.map((/** @type {Data} */ conflict) => conflictCard(job.name, conflict)),
    conflicts.length === 0 && card('', null, empty(all ? 'No conflicts' : 'Nothing waits',
      all ? 'No two sites have changed the same value.' : 'Those that a policy has decided are under All.')),
    pager(offset, PAGE_SIZE, total, (to) => `${here}?${all ? 'all&' : ''}offset=${to}`)];
}

/** @type {(path: string[], query: URLSearchParams) => Promise<Child>} */
async function rejectsPage([name], query) {
  const [job, others] = await choose('rejects', 'sync', name);
  if (!job) return [heading('Rejects'), card('', null, empty('No jobs', 'Only one-way jobs have rejects.'))];
  const offset = Number(query.get('offset'));
  const { total, rejects } = await api(['jobs', job.name, 'rejects'], { query: { offset, limit: PAGE_SIZE } });
  return [
    heading('Rejects', `${plural(total, 'row')} did not fit in ${job.target}.`, refreshButton()), others,
    rejects.map((/** @type {Data} */ reject) => card(
      [h('bdi', {}, reject.table), ' ', h('bdi.muted', {}, keyText(reject.key))], moment(reject.time),
      h('p.cause.bad', {}, reject.cause),
      h('table.versions', {}, h('tbody', {}, Object.entries(reject.values).map(([column, value]) =>
        h('tr', {}, h('th', { scope: 'row' }, h('bdi', {}, column)), h('td', {}, cell(value)))))))),
    total === 0 ? card('', null, empty('Every row fits', 'A row that the target cannot hold is shown here.'))
      : h('p.muted', {}, 'Mend the row or the target’s column. Each is tried again at the next run that reads it.'),
    pager(offset, PAGE_SIZE, total, (to) => `${link('rejects', job.name)}?offset=${to}`)];
}
