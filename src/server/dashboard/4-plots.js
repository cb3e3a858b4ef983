// Lag and throughput, with a line for each job.

/* exported plots */
/* global h, svg, api, card, tabs, span, count, link */

/** @typedef {{top: string, middle: string, bottom: string, height: (value: number) => number}} Scale */

/** @type {(values: number[]) => Scale} */
function rateScale(values) {
  const most = Math.max(2, ...values);
  const power = 10 ** Math.floor(Math.log10(most));
  const top = [1, 2, 4, 6, 10].map((step) => step * power).filter((each) => each >= most)[0];
  return { top: count(top), middle: count(top / 2), bottom: '0', height: (value) => value / top };
}

/**
 * Logarithmic, since one job lags by milliseconds and another by hours.
 * @type {(values: number[]) => Scale}
 */
function lagScale(values) {
  const decades = Math.max(2, 2 * Math.ceil(Math.log10(Math.max(1, ...values) * 100) / 2));
  return {
    top: span(10 ** decades / 100),
    middle: span(10 ** (decades / 2) / 100),
    bottom: span(0.01),
    height: (value) => Math.max(0, Math.log10(value * 100)) / decades,
  };
}

/** @type {(title: string, lines: Data[], field: string, scaleOf: (values: number[]) => Scale) => HTMLElement} */
function plot(title, lines, field, scaleOf) {
  /** @type {Data[]} */
  const all = lines.flatMap((line) => line.points);
  const scale = scaleOf(all.map((point) => point[field] || 0));
  const last = Math.max(0, ...all.map((point) => point.time));
  const width = Math.max(lines[0].step_seconds * 10, ...all.map((point) => last - point.time));
  const paths = lines.map((line, i) => {
    /** @type {Data[]} */
    const points = line.points.filter((/** @type {Data} */ point) => point[field] !== null);
    const xs = points.map((point) => (1000 - (1000 * (last - point.time)) / width).toFixed(1));
    const d = points.map((point, at) => `${xs[at]} ${(100 - 100 * scale.height(point[field])).toFixed(1)}`).join('L');
    return d && svg('g', { class: `series-${i}` },
      field === 'rows_per_second' && svg('path', { class: 'area', d: `M${d}V100H${xs[0]}Z` }),
      svg('path', { class: 'line', d: `M${d}h0` }));
  });
  return h('figure.plot', {}, h('figcaption', {}, title),
    h('div.axis', {}, [scale.top, scale.middle, scale.bottom].map((label) => h('span', {}, label))),
    svg('svg', { viewBox: '0 0 1000 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': title },
      svg('path', { class: 'grid', d: 'M0 0H1000M0 50H1000M0 100H1000' }), paths),
    h('div.times', {}, h('span', {}, `${span(width)} ago`), h('span', {}, 'now')));
}

/** @type {(names: string[], here: string, query: URLSearchParams) => Promise<HTMLElement>} */
async function plots(names, here, query) {
  const day = query.has('day');
  const lines = await Promise.all(names.map((name) => api(['jobs', name, 'series'], { query: { day } })));
  return card('Activity', tabs('Period', [['10 minutes', here, !day], ['Day', `${here}?day`, day]]),
    h('div.plots', {}, plot('Rows a second', lines, 'rows_per_second', rateScale),
      plot('Lag', lines, 'lag_seconds', lagScale)),
    names.length > 1 && h('p.legend', {},
      names.map((name, i) => h(`a.series-${i}`, { href: link('jobs', name) }, name))));
}
