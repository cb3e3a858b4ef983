// A supplier's text file: a title, and then code|name|price|remark on each line.
//
//     syncline sync script:parts.js shop.db --payload parts.txt

/// <reference path="../../src/drivers/script/syncline.d.ts" />

const FIELDS = [
  new FieldInfo("code", "text", true),
  new FieldInfo("name", "text"),
  new FieldInfo("price", "decimal(9,2)"),
  new FieldInfo("remark", "text"),
];

let reader = null;
let batchSize = 0;

function openReader(payload, limit) {
  if (payload === null) throw new Error("name the file with --payload");
  reader = new BufferedReader(new FileReader(payload));
  batchSize = limit;
  reader.readLine();
}

function read() {
  const parts = new RecordSet("parts", FIELDS);
  for (let line; parts.size() < batchSize && (line = reader.readLine()) !== null; ) {
    if (line !== "") parts.add(line.split("|", 4)); // the remark keeps any further bars
  }
  return parts;
}

function closeReader() {
  if (reader !== null) reader.close();
}
