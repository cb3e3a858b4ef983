// What the program calls. Each takes and gives JSON.

/* exported enter */
/* global host, parseJson, stringify, decode, Decimal, DateTime, Json, FieldInfo, Record, RecordSet, STATUSES, java,
   openWriters, http, sleep, console, ScriptSession, session, batches, isFull, flushBatches, addObject, addSet,
   batchOf */

let state = {};
let hasReadState = false;
let ownsState = false; // an old script may have a variable of that name, which it sets before it reads it
const namedTables = new Set();
let repeats = { text: null, count: 0 };
let usualTable = "";
let generator = null;
let isStuck = false; // a generator that was stopped in mid-step would never answer
let reader = null;
let writer = null;
let transformer = null;

// Also one that `const` or `let` has declared.
function find(name) {
  const value = new Function(`return typeof ${name} === "undefined" ? undefined : ${name}`)();
  return typeof value === "function" ? value : null;
}

function need(name) {
  const found = find(name);
  if (found === null) throw new Error(`it has no function ${name}`);
  return found;
}

async function callIfThere(name, ...parts) {
  const found = find(name);
  if (found !== null) await found(...parts);
}

// Gives the number of records.
function take(result) {
  if (result === null || result === undefined) return 0;
  let count = 0;
  for (const part of Array.isArray(result) ? result : [result]) {
    if (part instanceof RecordSet) namedTables.add(addSet(part, usualTable));
    else if (part instanceof Record) addSet(new RecordSet().add(part), usualTable);
    else addObject(usualTable, part);
    count += part instanceof RecordSet ? part.size() : 1;
  }
  return count;
}

function isIterator(result) {
  return typeof result === "object" && result !== null && typeof result.next === "function";
}

function checkRepeats(text) {
  repeats = repeats.count === 0 || repeats.text === text ? { text, count: repeats.count + 1 } : null;
  if (repeats === null || repeats.count < 5000) return;
  throw new Error("read gives the same rows at each call. It is called until it gives none, or make it a generator");
}

// Gives whether there is more.
async function readSome() {
  const until = Date.now() + 100;
  for (let calls = 1; !isFull() && (calls < 2 || (calls > 64 && calls % 16 > 0) || Date.now() < until); ++calls) {
    isStuck = true;
    let result = generator === null ? reader() : generator.next();
    if (result instanceof Promise) result = await result;
    isStuck = false;
    if (generator !== null) {
      take(result.value);
      if (result.done) return false;
    } else if (isIterator(result)) {
      generator = result;
    } else if (take(result) === 0) {
      return false;
    } else if (repeats !== null) {
      checkRepeats(stringify(result));
    }
  }
  return true;
}

function stateText() {
  const isObject = typeof state === "object" && state !== null && !Array.isArray(state);
  const text = isObject && !ownsState ? stringify(state) : "{}";
  return text === "{}" ? "" : text;
}

function objectOf(names, row) {
  const object = {};
  for (let i = 0; i < names.length; ++i) {
    if (names[i] === "__proto__") Object.defineProperty(object, names[i], { value: decode(row[i]), enumerable: true });
    else object[names[i]] = decode(row[i]);
  }
  return object;
}

// Gives whether a key has changed. Of a row that is deleted, or was not read, no more than the key passes.
async function transformRows({ table, names, key, remarks, rows, incremental }) {
  const remarked = new Map(remarks.map((remark) => [remark[0], remark]));
  let changesKey = false;
  for (let i = 0; i < rows.length; ++i) {
    const remark = remarked.get(i);
    if (remark !== undefined && remark.length > 1) {
      const batch = batchOf(table, "objects", []);
      batch.remarks.push([batch.rows.push([]) - 1, ...remark.slice(1)]);
      continue;
    }
    const row = objectOf(names, rows[i]);
    const before = key.map((name) => row[name]);
    let result = remark === undefined ? transformer(row, table) : null;
    if (result instanceof Promise) result = await result;
    if (result === undefined) throw new TypeError("transform must return the row, or null to drop it");
    if (result !== null && result !== false) {
      changesKey = changesKey || key.some((name, cell) => !Object.is(result[name], before[cell]));
      addObject(table, result);
    } else if (incremental && key.length > 0) {
      addObject(table, Object.fromEntries(key.map((name, cell) => [name, before[cell]])), "deleted");
    }
  }
  flushBatches();
  return changesKey;
}

const calls = {
  prepare({ state: stored, params, secrets, table }) {
    if (stored !== "") state = JSON.parse(stored);
    Object.defineProperty(globalThis, "state", {
      configurable: true,
      get() {
        hasReadState = true;
        return state;
      },
      set(value) {
        ownsState = ownsState || !hasReadState;
        state = value;
      },
    });
    usualTable = table;
    const nothing = () => undefined;
    const offered = { Decimal, DateTime, Json, FieldInfo, Record, RecordSet, http, sleep, console, ScriptSession };
    const ofJava = { ...java.io, java, Packages: { java }, importPackage: nothing, importClass: nothing };
    Object.assign(globalThis, offered, ofJava, { params, secrets, print: console.log });
  },
  async openReader([payload, limit]) {
    reader = need("read");
    await callIfThere("openReader", payload, limit);
  },
  async read() {
    const hasMore = await readSome();
    flushBatches();
    return hasMore;
  },
  async closeReader() {
    batches.clear();
    try {
      if (generator !== null && !isStuck && typeof generator.return === "function") await generator.return();
    } finally {
      await callIfThere("closeReader");
    }
    for (const each of openWriters) each.close();
    const { incremental, usesIds, hasChanges } = session;
    const implied = usesIds || Boolean(hasChanges);
    return { state: stateText(), incremental, implied, usesIds, named: [...namedTables] };
  },
  async openWriter([payload]) {
    writer = need("write");
    await callIfThere("openWriter", payload);
  },
  async write({ table, fields, statuses, rows }) {
    const set = new RecordSet(table, fields);
    rows.forEach((row, i) => set.add(row.map(decode), STATUSES[statuses[i]]));
    await writer(set);
  },
  async closeWriter() {
    await callIfThere("closeWriter");
    for (const each of openWriters) each.close();
  },
  transform(batch) {
    transformer = transformer || need("transform");
    return transformRows(batch);
  },
};

async function enter(name, argument) {
  let outcome;
  try {
    outcome = stringify({ value: await calls[name](parseJson(argument)) });
  } catch (error) {
    const isError = error instanceof Error;
    const message = typeof error === "object" && !isError ? stringify(error) : String(error);
    outcome = stringify({ message: message.toWellFormed(), stack: isError ? String(error.stack).toWellFormed() : "" });
  }
  host("settle", outcome);
}
