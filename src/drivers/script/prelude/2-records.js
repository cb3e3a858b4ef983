/* exported FieldInfo, Record, RecordSet, STATUSES */

const STATUSES = ["added", "modified", "deleted"];

function checkIndex(index, size) {
  if (Number.isInteger(index) && index >= 0 && index < size) return index;
  throw new RangeError(`there is no index ${index} in a list of ${size}`);
}

class FieldInfo {
  constructor(name, type, key) {
    const given = typeof name === "object" && name !== null ? name : { name, type, key };
    this.name = given.name;
    this.type = given.type;
    this.key = Boolean(given.key);
  }
}

class Record {
  constructor(values) {
    this.values = values === undefined ? [] : Array.from(values);
    this.status = "added";
    this.fields = null;
  }
  add(value) {
    this.values.push(value);
    return this;
  }
  set(place, value) {
    const index = this.indexOf(place);
    if (Number.isInteger(index)) while (this.values.length <= index) this.values.push(null);
    this.values[checkIndex(index, this.values.length)] = value;
    return this;
  }
  get(place) {
    return this.values[checkIndex(this.indexOf(place), this.values.length)];
  }
  remove(index) {
    return this.values.splice(checkIndex(index, this.values.length), 1)[0];
  }
  size() {
    return this.values.length;
  }
  getStatus() {
    return this.status;
  }
  setStatus(status) {
    this.status = String(status).toLowerCase();
    if (!STATUSES.includes(this.status)) throw new TypeError(`a status is added, modified or deleted, not ${status}`);
    return this;
  }
  indexOf(place) {
    if (typeof place !== "string") return place;
    const index = (this.fields || []).findIndex((field) => field.name === place);
    if (index < 0 && !/^\d+$/.test(place)) throw new RangeError(`the record has no field ${place}`);
    return index < 0 ? Number(place) : index;
  }
  toObject() {
    return Object.fromEntries(this.values.map((value, i) => [this.fields ? this.fields[i].name : `c${i + 1}`, value]));
  }
  toJSON() {
    return this.fields ? this.toObject() : this.values;
  }
  [Symbol.iterator]() {
    return this.values[Symbol.iterator]();
  }
}
Object.assign(Record, { ADDED: "added", MODIFIED: "modified", DELETED: "deleted" });

class RecordSet {
  constructor(table, fields) {
    this.table = table;
    this.fields = null;
    this.records = [];
    if (fields !== undefined && fields !== null) this.setFieldInfo(fields);
  }
  add(record, status) {
    if (typeof record !== "object" || record === null) throw new TypeError("add takes a Record, an array or an object");
    const own = Array.isArray(record) ? new Record(record) : record;
    if (own instanceof Record) {
      own.fields = this.fields;
      this.records.push(status === undefined ? own : own.setStatus(status));
    } else if (this.fields !== null) {
      const other = Object.keys(own).find((name) => !this.fields.some((field) => field.name === name));
      if (other !== undefined) throw new TypeError(`the set has no field ${other}`);
      this.add(this.fields.map((field) => own[field.name]), status);
    } else if (status === undefined) {
      this.records.push(own);
    } else {
      const named = new Record(Object.values(own)).setStatus(status);
      named.fields = Object.keys(own).map((name) => new FieldInfo(name));
      this.records.push(named);
    }
    return this;
  }
  size() {
    return this.records.length;
  }
  get(index) {
    return this.records[checkIndex(index, this.records.length)];
  }
  setFieldInfo(...given) {
    if (typeof given[0] === "number") {
      this.fields = Object.assign(Array.from(this.fields || []), { [given[0]]: new FieldInfo(given[1]) });
    } else {
      this.fields = given.flat().map((field) => new FieldInfo(field));
    }
    return this;
  }
  getFieldInfo() {
    return this.fields;
  }
  [Symbol.iterator]() {
    return this.records[Symbol.iterator]();
  }
}
