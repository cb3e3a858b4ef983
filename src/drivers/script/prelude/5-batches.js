// Collects a script's records, and hands them to the program a few thousand at a time.

/* exported batches, isFull, flushBatches, addObject, addSet, batchOf */
/* global host, encode, stringify, Record, session */

const batches = new Map();
let waitingSize = 0;

function isFull() {
  return waitingSize > 200000;
}

function flushBatches() {
  for (const batch of batches.values()) flush(batch);
  waitingSize = 0;
}

function flush(batch) {
  if (batch.rows.length === 0) return;
  const { table, fields, remarks } = batch;
  host("emit", stringify({ table, fields, remarks }), stringify(batch.rows));
  batch.rows = [];
  batch.remarks = [];
}

// `shape` tells apart what cannot share a list of fields. With none, values go by position.
function batchOf(table, shape, fields) {
  let batch = batches.get(table);
  if (batch !== undefined && batch.shape === shape) return batch;
  if (batch !== undefined) flush(batch);
  batch = { table, shape, fields, places: new Map(), rows: [], remarks: [] };
  batches.set(table, batch);
  return batch;
}

function weigh(value) {
  if (typeof value === "string") waitingSize += value.length;
  else if (typeof value === "object" && value !== null) waitingSize += value[1].length;
  waitingSize += 16;
  return value;
}

function addRow(batch, row, status) {
  if (status !== "added") {
    new Record().setStatus(status);
    if (session.incremental === undefined) session.hasChanges = true;
    if (status.toLowerCase() === "deleted") batch.remarks.push([batch.rows.length]);
  }
  batch.rows.push(row);
  waitingSize += 16;
  if (waitingSize > 400000) flushBatches();
}

function addObject(table, object, status = "added") {
  if (typeof object !== "object" || object === null || Array.isArray(object) || object instanceof Promise) {
    const shown = object instanceof Promise ? "a promise" : stringify(object);
    throw new TypeError(`a row is an object, and this is ${shown}`);
  }
  const batch = batchOf(table, "objects", []);
  const row = [];
  for (const name of Object.keys(object)) {
    let place = row.length;
    if (place >= batch.fields.length || batch.fields[place].name !== name) place = batch.places.get(name);
    if (place === undefined) batch.places.set(name, (place = batch.fields.push({ name }) - 1));
    row[place] = weigh(encode(object[name], name));
  }
  addRow(batch, row, status);
}

// Gives its table.
function addSet(set, usualTable) {
  const table = set.table === undefined || set.table === null ? usualTable : String(set.table);
  const shape = stringify(set.fields);
  for (const record of set.records) {
    if (!(record instanceof Record)) {
      addObject(table, record);
    } else if (set.fields === null && record.fields !== null) {
      addObject(table, record.toObject(), record.status);
    } else {
      const values = record.values;
      const row = new Array(values.length);
      for (let i = 0; i < values.length; ++i) row[i] = weigh(encode(values[i], i));
      addRow(batchOf(table, shape, set.fields), row, record.status);
    }
  }
  return table;
}
