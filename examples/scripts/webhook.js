// Posts each batch of changes as JSON. A change may come twice, so the receiver must allow for that.
//
//     syncline sync shop.db script:webhook.js --payload https://HOST/hook

/// <reference path="../../src/drivers/script/syncline.d.ts" />

let url = "";

function openWriter(payload) {
  url = payload;
}

function write(records) {
  const changes = Array.from(records, (record) => ({ status: record.status, row: record.toObject() }));
  http.post(url, { table: records.table, changes });
}
