// Adapters, with the forms that they describe.

/* exported adaptersPage */
/* global h, api, session, badge, problem, empty, card, heading, action, toast, refresh */

// A form is made afresh after it is saved, so that it shows what is stored.
let savedForms = 0;

/** @type {(field: Data, attributes: Data) => HTMLElement} */
function control(field, attributes) {
  const [value = ''] = field.values || [];
  const usual = field.default.join(', ');
  if (field.type === 'list') {
    return h('textarea', { ...attributes, rows: 3, placeholder: usual || 'One on each line' }, field.values.join('\n'));
  }
  if (field.type === 'choice') {
    return h('select', attributes, h('option', { value: '' }, usual ? `Default (${usual})` : 'Not set'),
      field.choices.map((/** @type {string} */ each) => h('option', { value: each, selected: each === value }, each)));
  }
  if (field.type === 'secret') {
    const placeholder = field.is_set ? 'Stored. Type to replace it.' : 'Not set';
    return h('input', { ...attributes, type: 'password', autocomplete: 'new-password', placeholder });
  }
  return h('input', { ...attributes, value, placeholder: usual, inputmode: field.type === 'number' && 'decimal' });
}

/** @type {(adapter: Data, field: Data, place: number) => HTMLElement} */
function formField(adapter, field, place) {
  const required = field.required && field.default.length === 0 && !(field.type === 'secret' && field.is_set);
  const disabled = field.in_job_file || session.scope !== 'admin';
  const clear = () => api(['adapters', adapter.id], { method: 'PATCH', body: { parameters: { [field.name]: null } } })
    .then(() => 'Cleared.');
  return h('div', { 'data-key': field.name }, h('label', {}, field.label,
    required && h('span.muted', {}, ' (required)'),
    control(field, { name: `field-${place}`, required, disabled }),
    h('small', {}, field.in_job_file ? 'Set in the job file.' : field.description)),
  field.type === 'secret' && field.is_set && !disabled && action('Clear', field.label, clear));
}

/** @type {(adapter: Data, form: HTMLFormElement) => Promise<void>} */
async function save(adapter, form) {
  const data = new FormData(form);
  const changes = adapter.parameters.flatMap((/** @type {Data} */ field, /** @type {number} */ place) => {
    const text = data.get(`field-${place}`);
    if (typeof text !== 'string' || (field.type === 'secret' && !text)) return [];
    const values = field.type === 'list' ? text.split(/\r?\n/).map((line) => line.trim()) : [text];
    return [[field.name, values.map((each) => (field.type === 'number' ? each.trim() : each)).filter(Boolean)]];
  });
  const period = data.has('polling') ? Number(data.get('polling')) : undefined;
  await api(['adapters', adapter.id],
    { method: 'PATCH', body: { parameters: Object.fromEntries(changes), polling_period: period } });
  savedForms += 1;
  toast(`Saved the settings of ${adapter.id}.`);
  refresh();
}

/** @type {(adapter: Data) => HTMLElement} */
function adapterForm(adapter) {
  if (!adapter.parameters) {
    return empty('It has never connected', 'Its form appears here once it has. If it dials in, give it a token:',
      `syncline token add adapter:${adapter.id}`);
  }
  const onsubmit = (/** @type {any} */ event) => {
    event.preventDefault();
    save(adapter, event.target).catch((error) => toast(error.message, true));
  };
  const fixed = adapter.polling_period_in_job_file;
  return h('form.settings', { onsubmit, 'data-key': `${adapter.id} ${savedForms}`, 'aria-label': adapter.id },
    adapter.parameters.map((/** @type {Data} */ field, /** @type {number} */ place) =>
      formField(adapter, field, place)),
    adapter.transport === 'http' && h('label', {}, 'Polling period',
      h('input', { name: 'polling', type: 'number', min: 0, max: 86400, value: adapter.polling_period,
        disabled: fixed || session.scope !== 'admin' }),
      h('small', {}, fixed ? 'Set in the job file.' : 'Seconds that it waits before it dials again.')),
    session.scope === 'admin' && h('div.tools', {}, h('button.main', {}, 'Save')));
}

/** @type {() => Promise<Child>} */
async function adaptersPage() {
  const { adapters } = await api(['adapters']);
  /** @type {Data[]} */
  const all = await Promise.all(adapters.map((/** @type {Data} */ each) => api(['adapters', each.id])));
  return [heading('Adapters', 'Programs that connect outside systems.'),
    all.map((adapter) => card([adapter.id, ' ', badge(adapter.connected ? 'connected' : 'away')],
      h('span.muted', {}, adapter.transport === 'http' ? 'Dials in' : 'A child process'),
      h('div.inset', {}, problem(adapter.error && { message: adapter.error })), adapterForm(adapter))),
    all.length === 0 && card('', null, empty('No adapters', 'Name one in the job file. Its address is adapter:ID.',
      'adapters:\n  crm:\n    command: python3 crm.py'))];
}
