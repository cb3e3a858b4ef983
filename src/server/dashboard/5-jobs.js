// Jobs and their runs.

/* exported jobsPage, runsPage */
/* global h, api, link, count, plural, span, moment, badge, problem, empty, table, card, heading, action, tiles,
   plots */

/** @type {(job: Data) => Data | null} */
function errorOf(job) {
  const run = job.run && (job.schedule.follow || !job.last_run) ? job.run : job.last_run;
  return run && run.error;
}

/** @type {(job: Data) => string} */
function jobState(job) {
  if (job.run && job.schedule.follow) return job.run.error ? 'failing' : 'following';
  if (job.run) return 'running';
  if (job.paused) return 'paused';
  return job.last_run ? job.last_run.status : 'not yet run';
}

/** @type {(job: Data) => string} */
function scheduleText({ schedule }) {
  if (schedule.follow) return 'continuous';
  return schedule.cron || (schedule.every_seconds === null ? 'on demand' : `every ${span(schedule.every_seconds)}`);
}

/** @type {(job: Data) => string} */
function routeText(job) {
  const short = (/** @type {string} */ address) => address.replace(/^(\w+:)?\/(?!\/).*\/(?=.)/, '');
  return job.target ? `${short(job.source)} → ${short(job.target)}` : `${short(job.source)} ⇄ subscribers`;
}

/** @type {(run: Data) => number} */
function written(run) {
  return run.inserted + run.updated + run.deleted;
}

/** @type {(run: Data | null) => Child} */
function progressOf(run) {
  /** @type {Data[]} */
  const passes = run && run.progress ? run.progress.passes : [];
  return passes.slice(0, 4).map(({ table: name, activity, rows, expected_rows: expected }) => h('label.pass', {},
    `${activity} ${name}${rows || expected ? `: ${count(rows)}` : ''}`,
    `${rows < expected ? ` of about ${count(expected)}` : ''}`,
    h('progress', { max: expected || null, value: rows < expected && rows })));
}

/** @type {(job: Data) => Child} */
function jobActions({ name, paused, run, schedule }) {
  const post = (/** @type {string} */ verb, /** @type {string} */ said) => () =>
    api(['jobs', name, verb], { method: 'POST' }).then(() => `${name} ${said}.`);
  return h('div.tools', {},
    h('span', {}, !schedule.follow && action('Run', name, post('run', run ? 'will run again' : 'has started'))),
    paused ? action('Resume', name, post('resume', 'goes on')) : action('Pause', name, post('pause', 'is paused')));
}

/** @type {(runs: Data[], showsJob: boolean) => HTMLElement} */
function runTable(runs, showsJob) {
  if (runs.length === 0) return empty('No runs yet', 'Each run of a job is listed here, with what it changed.');
  return table(['Run', 'Result', 'Started', 'Inserted#', 'Updated#', 'Deleted#', 'Rejected#', 'Took#'],
    runs.map((run) => ({
      key: run.id,
      cells: [
        [h('a.name', { href: link('runs', run.id) }, showsJob ? `${run.job} #${run.id}` : `#${run.id}`),
          run.error && h('small.bad', {}, run.error.message)],
        badge(run.status), moment(run.started),
        ...[run.inserted, run.updated, run.deleted, run.rejected].map(count), span(run.seconds)],
    })));
}

/** @type {(name: string, query: URLSearchParams) => Promise<Child>} */
async function jobPage(name, query) {
  const [job, { runs }, activity] = await Promise.all([
    api(['jobs', name]), api(['runs'], { query: { job: name, limit: 15 } }), plots([name], link('jobs', name), query)]);
  const more = job.kind === 'sync' ? ['rejects', 'Rejects'] : ['sites', 'Sites'];
  return [
    heading([name, ' ', badge(jobState(job))], `${job.source} ${job.target ? `→ ${job.target}` : ''}`,
      [h('a.button', { href: link(more[0], name) }, more[1]), jobActions(job)]),
    h('div', {}, problem(errorOf(job)), progressOf(job.run)),
    tiles([['Schedule', scheduleText(job)], ['Next run', moment(job.next_run)], ['Lag', span(job.lag_seconds)],
      ['Rows since start', count(written(job.totals))]]),
    activity,
    card('Latest runs', h('a', { href: `${link('runs')}?${new URLSearchParams({ job: name })}` }, 'All runs'),
      runTable(runs, false))];
}

/** @type {(jobs: Data[]) => Child} */
function concerns(jobs) {
  const kinds = [['waiting_conflicts', 'conflict'], ['rejected', 'reject']];
  const links = kinds.flatMap(([field, noun]) => jobs.map((job) => {
    const number = ((job.schedule.follow && job.run) || job.last_run || {})[field];
    return number > 0 && h('a', { href: link(`${noun}s`, job.name) }, `${plural(number, noun)} in ${job.name}`);
  })).filter(Boolean);
  if (links.length === 0) return 'No conflict or reject is waiting.';
  return ['Waiting for a person: ', links.map((each, i) => [i > 0 && ', ', each]), '.'];
}

/** @type {(path: string[], query: URLSearchParams) => Promise<Child>} */
async function jobsPage([name], query) {
  if (name) return jobPage(name, query);
  /** @type {{jobs: Data[]}} */
  const { jobs } = await api(['jobs']);
  if (jobs.length === 0) {
    return [heading('Jobs'), card('', null, empty('No jobs yet', 'Add one to the job file, and send the server SIGHUP.',
      'jobs:\n  replica:\n    source: postgres://app@db/shop\n    target: replica.db\n    every: 5m'))];
  }
  const failing = jobs.filter(errorOf).length;
  const busiest = [...jobs].sort((a, b) => written(b.totals) - written(a.totals)).slice(0, 6);
  const lags = jobs.filter((job) => job.schedule.follow && job.lag_seconds !== null).map((job) => job.lag_seconds);
  return [
    heading('Jobs', concerns(jobs)),
    tiles([['Running', `${jobs.filter((job) => job.run).length} of ${jobs.length}`],
      ['Failing', count(failing), failing ? 'bad' : ''],
      ['Highest lag, continuous jobs', span(lags.length ? Math.max(...lags) : null)],
      ['Rows since start', count(jobs.reduce((sum, job) => sum + written(job.totals), 0))]]),
    await plots(jobs.filter((job) => busiest.includes(job)).map((job) => job.name), link('jobs'), query),
    card('', null, table(['Job', 'State', 'Schedule', 'Lag#', 'Rows#', '#'], jobs.map((job) => {
      const error = errorOf(job);
      return {
        key: job.name,
        cells: [
          [h('a.name', { href: link('jobs', job.name) }, job.name), h('small', {}, routeText(job)),
            error && h('small.bad', {}, error.message), progressOf(job.run)],
          badge(jobState(job)), [scheduleText(job), job.next_run && h('small', {}, 'next at ', moment(job.next_run))],
          span(job.lag_seconds), count(written(job.totals)), jobActions(job)],
      };
    })))];
}

/** @type {(part: Data) => Child[]} */
function partCells(part) {
  const counts = part.imported ? [written(part.imported), written(part.exported), part.conflicts, part.waiting]
    : [part.inserted, part.updated, part.deleted, part.rejected];
  return [[h('bdi.name', {}, part.name), part.notes.map((/** @type {string} */ note) => h('small', {}, note)),
    part.error && h('small.bad', {}, `${part.error.message}. ${part.error.hint}`)],
  badge(part.status), ...counts.map(count), span(part.seconds)];
}

/** @type {(id: string) => Promise<Child>} */
async function runPage(id) {
  const run = await api(['runs', id]);
  const report = run.report || {};
  /** @type {Data[]} */
  const parts = report.tables || report.subscribers || [];
  const columns = report.tables ? ['Table', 'Result', 'Inserted#', 'Updated#', 'Deleted#', 'Rejected#', 'Took#']
    : ['Subscriber', 'Result', 'Imported#', 'Exported#', 'Conflicts#', 'Waiting#', 'Took#'];
  const why = run.status === 'running' ? 'It comes when the run ends.' : 'A job keeps those of its last 100 runs.';
  return [
    heading([`Run #${run.id} `, badge(run.status)], [h('a', { href: link('jobs', run.job) }, run.job),
      `, started by the ${run.trigger === 'api' ? 'API or dashboard' : run.trigger} at `, moment(run.started)]),
    h('div', {}, problem(run.error), progressOf(run), (report.notes || []).map((/** @type {string} */ note) =>
      h('p.muted', {}, note))),
    (parts.length > 0 || !run.error) && card('', null, parts.length === 0 ? empty('No report', why)
      : table(columns, parts.map((part) => ({ key: part.name, cells: partCells(part) }))))];
}

/** @type {(path: string[], query: URLSearchParams) => Promise<Child>} */
async function runsPage([id], query) {
  if (id) return runPage(id);
  const filter = Object.fromEntries(query);
  const { runs } = await api(['runs'], { query: filter });
  const older = runs.length === 50 && new URLSearchParams({ ...filter, before: runs[49].id });
  return [heading('Runs', filter.job ? `Of ${filter.job}, latest first.` : 'Latest first.'),
    card('', null, runTable(runs, true)), older && h('p.pager', {}, h('a', { href: `#/runs?${older}` }, 'Older'))];
}
