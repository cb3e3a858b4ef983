// What scripts for engines that ran inside Java expect.

/* exported java, openWriters */
/* global addMethod, ask, host */

const openWriters = new Set();

addMethod(Array.prototype, "size", function () {
  return this.length;
});
addMethod(String.prototype, "equals", function (other) {
  return String(this) === other;
});

const usualSplit = String.prototype.split;

function splitKeepingRest(separator, limit) {
  if (limit === undefined || typeof separator !== "string" || separator === "") {
    return usualSplit.call(this, separator, limit);
  }
  const pieces = usualSplit.call(this, separator);
  if (limit > 0 && pieces.length > limit) pieces.push(pieces.splice(limit - 1).join(separator));
  return pieces;
}

class FileReader {
  constructor(path, encoding) {
    addMethod(String.prototype, "split", splitKeepingRest);
    this.handle = ask("openFile", String(path), encoding === undefined ? "" : String(encoding));
  }
  close() {
    if (this.handle !== null) ask("closeFile", this.handle);
    this.handle = null;
  }
}

class BufferedReader {
  constructor(reader) {
    if (!(reader instanceof FileReader)) throw new TypeError("BufferedReader takes a FileReader");
    this.reader = reader;
    this.lines = [];
    this.next = 0;
  }
  ready() {
    if (this.reader.handle === null) throw new Error("the reader is closed");
    if (this.next === this.lines.length) {
      this.lines = ask("readLines", this.reader.handle);
      this.next = 0;
    }
    return this.lines.length > 0;
  }
  readLine() {
    return this.ready() ? this.lines[this.next++] : null;
  }
  close() {
    this.reader.close();
  }
}

class FileWriter {
  constructor(path, appends) {
    this.handle = ask("createFile", String(path), Boolean(appends));
    this.waiting = "";
    openWriters.add(this);
  }
  write(text) {
    if (!openWriters.has(this)) throw new Error("the writer is closed");
    this.waiting += text;
    if (this.waiting.length > 65536 && this.waiting.slice(-1).isWellFormed()) this.flush();
  }
  flush() {
    if (!this.waiting.isWellFormed()) throw new Error("the text has half of a surrogate pair");
    if (this.waiting !== "") host("writeFile", JSON.stringify([this.handle, this.waiting]));
    this.waiting = "";
  }
  close() {
    if (!openWriters.delete(this)) return;
    this.flush();
    ask("closeFile", this.handle);
  }
}

class BufferedWriter {
  constructor(writer) {
    this.writer = typeof writer === "string" ? new FileWriter(writer) : writer;
  }
  write(text) {
    this.writer.write(text);
  }
  print(text) {
    this.write(text);
  }
  println(text = "") {
    this.write(text + "\n");
  }
  newLine() {
    this.write("\n");
  }
  flush() {
    this.writer.flush();
  }
  close() {
    this.writer.close();
  }
}

const java = { io: { FileReader, BufferedReader, FileWriter, BufferedWriter, PrintWriter: BufferedWriter } };
