// For editors: what a script of Syncline can use. docs/script-reference.md describes it.
// Start the script with: /// <reference path="syncline.d.ts" />

declare namespace Syncline {
  type Value = null | undefined | boolean | number | bigint | string | Decimal | Date | Uint8Array | Json | object;
  type Row = { [column: string]: any };
  type Status = "added" | "modified" | "deleted";
  type Field = string | { name: string; type?: string; key?: boolean };

  interface RecordOfValues extends Iterable<any> {
    status: Status;
    add(value: Value): this;
    set(place: number | string, value: Value): this;
    get(place: number | string): any;
    remove(index: number): any;
    size(): number;
    getStatus(): Status;
    setStatus(status: Status): this;
    toObject(): Row;
  }

  interface RequestOptions {
    query?: { [name: string]: Value };
    headers?: { [name: string]: string };
    /** Text, bytes, or else sent as JSON. */
    body?: Value;
    /** Milliseconds for each try. Default: 30,000. */
    timeout?: number;
    /** Default: 5. */
    retries?: number;
    /** Statuses outside 200 to 299 that are no error. */
    accept?: number[];
    /** Give the body as bytes. */
    binary?: boolean;
  }

  interface Response {
    status: number;
    /** By their names in lower case. */
    headers: { [name: string]: string };
    body: any;
    json(): any;
  }
}

declare class Decimal {
  constructor(text: string | number | bigint);
  readonly text: string;
}

/** A Date that keeps its exact ISO text, with microseconds, and with or without a zone or a time. */
declare class DateTime extends Date {
  constructor(text: string);
}

/** JSON text, taken as it is. */
declare class Json {
  constructor(text: string);
  readonly text: string;
}

declare class FieldInfo {
  constructor(name: string, type?: string, key?: boolean);
  name: string;
  type?: string;
  key: boolean;
}

declare const Record: {
  new (values?: Iterable<Syncline.Value>): Syncline.RecordOfValues;
  readonly ADDED: "added";
  readonly MODIFIED: "modified";
  readonly DELETED: "deleted";
};

declare class RecordSet {
  constructor(table?: string, fields?: Syncline.Field[]);
  table: string;
  fields: FieldInfo[] | null;
  add(record: Syncline.RecordOfValues | Syncline.Value[] | Syncline.Row, status?: Syncline.Status): this;
  size(): number;
  get(index: number): Syncline.RecordOfValues;
  setFieldInfo(fields: Syncline.Field[]): this;
  setFieldInfo(index: number, field: Syncline.Field): this;
  getFieldInfo(): FieldInfo[] | null;
  [Symbol.iterator](): Iterator<Syncline.RecordOfValues>;
}

/** Commits with the rows. A reader that uses it is incremental. */
declare var state: { [name: string]: any };
declare const params: { readonly [name: string]: string | undefined };
declare const secrets: { readonly [variable: string]: string | undefined };

declare const http: {
  get(url: string, options?: Syncline.RequestOptions): Syncline.Response;
  post(url: string, body: Syncline.Value, options?: Syncline.RequestOptions): Syncline.Response;
  request(method: string, url: string, options?: Syncline.RequestOptions): Syncline.Response;
};

declare function sleep(milliseconds: number): void;

declare const console: { [level in "log" | "info" | "warn" | "error"]: (...parts: any[]) => void };

declare const ScriptSession: {
  logInfo(...parts: any[]): void;
  logWarning(...parts: any[]): void;
  logError(...parts: any[]): void;
  setIncremental(incremental?: boolean): void;
  isKnownID(table: string, id: Syncline.Value): boolean;
  enumerateKnownIDs(table: string, knownBefore?: Date): (string | string[])[];
};

declare class FileReader {
  constructor(path: string, encoding?: string);
  close(): void;
}

declare class BufferedReader {
  constructor(reader: FileReader);
  readLine(): string | null;
  ready(): boolean;
  close(): void;
}

declare class FileWriter {
  constructor(path: string, appends?: boolean);
  write(text: string): void;
  flush(): void;
  close(): void;
}

declare class BufferedWriter {
  constructor(writer: FileWriter | BufferedWriter | string);
  write(text: string): void;
  print(text: string): void;
  println(text?: string): void;
  newLine(): void;
  flush(): void;
  close(): void;
}

declare class PrintWriter extends BufferedWriter {}

interface Array<T> {
  size(): number;
}
