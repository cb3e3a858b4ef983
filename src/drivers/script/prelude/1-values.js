// Values that JavaScript lacks, and how all values cross to and from the program. The files of this folder run in
// order, in one function whose parameter is `host`.

/* exported Decimal, DateTime, Json, encode, decode, parseJson, stringify, ask */
/* global host */

const { parse: parseJson, stringify, rawJSON } = JSON;

// A value that JSON cannot tell apart crosses as [tag, text]. The tags are also in crossing.h.
const Tag = { integer: 0, real: 1, decimal: 2, moment: 3, json: 4, bytes: 5 };

function ask(service, ...parts) {
  return parseJson(host(service, stringify(parts)));
}

class Decimal {
  constructor(text) {
    this.text = String(text).replace(/^(?:\+|(-))?0*(?=\d)/, "$1");
    if (!/^(-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|NaN|-?Infinity)$/.test(this.text)) {
      throw new TypeError(`${stringify(this.text)} is no decimal`);
    }
    Object.freeze(this);
  }
  toString() {
    return this.text;
  }
  [Symbol.toPrimitive](hint) {
    if (hint === "default") throw new TypeError("+ and == are unclear for a Decimal: use its text, or Number() of it");
    return hint === "number" ? Number(this.text) : this.text;
  }
  toJSON() {
    return /\d/.test(this.text) ? rawJSON(this.text) : this.text;
  }
}

// A Date that keeps what a Date cannot, for as long as it is not changed: microseconds, and having no zone or no time.
const exactTexts = new WeakMap();

class DateTime extends Date {
  constructor(text) {
    const iso = String(text).replace(/^(\d+-\d\d-\d\d) (?=\d)/, "$1T");
    super(/T[\d:.]+$/.test(iso) ? iso + "Z" : iso);
    exactTexts.set(this, { text: iso, time: this.getTime() });
  }
  toString() {
    const { text, time } = exactTexts.get(this);
    if (Object.is(time, this.getTime())) return text;
    if (/T[\d:.]+$/.test(text)) return this.toISOString().slice(0, -1);
    return text.includes("T") ? this.toISOString() : this.toISOString().replace("T00:00:00.000Z", "");
  }
  toJSON() {
    return this.toString();
  }
}

class Json {
  constructor(text) {
    this.text = String(text);
    parseJson(this.text);
    Object.freeze(this);
  }
  toString() {
    return this.text;
  }
  toJSON() {
    return /^\s*[[{]/.test(this.text) ? JSON.parse(this.text) : rawJSON(this.text.trim());
  }
}

function significantDigits(text) {
  return text.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
}

function exactNumber(value, source) {
  if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
  return significantDigits(source) === significantDigits(String(value)) ? value : new Decimal(source);
}

JSON.parse = function parse(text, reviver) {
  if (!/\d[\d.]{15}|\de[-+]?\d{3}/i.test(text)) return parseJson(text, reviver);
  return parseJson(text, function (key, value, context) {
    const exact = typeof value === "number" && context.source ? exactNumber(value, context.source) : value;
    return typeof reviver === "function" ? reviver.call(this, key, exact, context) : exact;
  });
};

function addMethod(prototype, name, value) {
  Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
}

addMethod(BigInt.prototype, "toJSON", function () {
  return rawJSON(this.toString());
});
addMethod(Uint8Array.prototype, "toJSON", function () {
  return this.toBase64();
});

// So that JSON which a transform leaves alone keeps its spelling.
const jsonTexts = new WeakMap();

function encodeObject(value) {
  if (value instanceof Decimal) return [Tag.decimal, value.text];
  if (value instanceof Json) return [Tag.json, value.text];
  if (value instanceof Date) return [Tag.moment, value instanceof DateTime ? value.toString() : value.toISOString()];
  if (value instanceof ArrayBuffer) return encodeObject(new Uint8Array(value));
  if (ArrayBuffer.isView(value)) {
    return [Tag.bytes, "\\x" + new Uint8Array(value.buffer, value.byteOffset, value.byteLength).toHex()];
  }
  if (value instanceof String || value instanceof Number || value instanceof Boolean) return encode(value.valueOf());
  if (value instanceof Promise || value instanceof Map || value instanceof Set) {
    throw new TypeError(`a ${value.constructor.name} cannot be a value`);
  }
  const text = stringify(value);
  const given = jsonTexts.get(value);
  return [Tag.json, given !== undefined && stringify(JSON.parse(given)) === text ? given : text];
}

// `field` is a name or an index, for messages.
function encode(value, field) {
  switch (typeof value) {
    case "string":
    case "boolean":
      return value;
    case "number":
      if (Number.isSafeInteger(value)) return Object.is(value, -0) ? [Tag.real, "-0"] : value;
      return Math.abs(value) < Number.MAX_SAFE_INTEGER ? value : [Tag.real, String(value)];
    case "bigint":
      return [Tag.integer, value.toString()];
    case "undefined":
      return null;
    case "object":
      if (value instanceof Date && !(value instanceof DateTime) && Number.isNaN(value.getTime())) {
        throw new RangeError(`field ${field} has an invalid Date`);
      }
      return value === null ? null : encodeObject(value);
    default:
      throw new TypeError(`field ${field} has a ${typeof value}, which cannot be a value`);
  }
}

function decodeJson(text) {
  if (!/^\s*[[{]/.test(text)) return new Json(text);
  const value = JSON.parse(text);
  jsonTexts.set(value, text);
  return value;
}

function decode(value) {
  if (typeof value !== "object" || value === null) return value;
  const text = value[1];
  switch (value[0]) {
    case Tag.integer:
      return BigInt(text);
    case Tag.real:
      return Number(text);
    case Tag.decimal:
      return new Decimal(text);
    case Tag.moment:
      return new DateTime(text);
    case Tag.json:
      return decodeJson(text);
    default:
      return Uint8Array.fromHex(text.slice(2));
  }
}
