// A REST API that lists tickets by the time of their last change:
// GET /tickets?since=TIME&offset=N gives {"items": [{"id", "updated", "deleted", ...}], "more": true or false}.
//
//     API_TOKEN=... syncline sync script:tickets.js shop.db --payload https://HOST/tickets --secret API_TOKEN --key id

/// <reference path="../../src/drivers/script/syncline.d.ts" />

let url = "";

function openReader(payload) {
  url = payload;
  ScriptSession.setIncremental(true);
}

function fetchPage(offset) {
  const headers = { authorization: `Bearer ${secrets.API_TOKEN}` };
  const page = http.get(url, { query: { since: state.since, offset }, headers }).json();
  if (typeof page.more !== "boolean") throw new Error("the answer does not say whether there is more");
  return page;
}

// A ticket that changes during the read moves to the end, and those behind it move up, one of them past the offset.
// So each page must start with a ticket that was seen, or else it is asked for again from further back.
function* read() {
  const seen = new Set();
  const version = (ticket) => `${ticket.id} ${ticket.updated}`;
  let latest = state.since;
  for (let offset = 0, more = true; more; ) {
    const page = fetchPage(offset);
    if (offset > 0 && (page.items.length === 0 || !seen.has(version(page.items[0])))) {
      offset -= 1;
      continue;
    }
    const tickets = new RecordSet("tickets");
    for (const { deleted, ...ticket } of page.items) {
      if (!seen.has(version(ticket))) tickets.add(ticket, deleted ? "deleted" : "modified");
      seen.add(version(ticket));
      latest = ticket.updated;
    }
    yield tickets;
    more = page.more;
    if (more && page.items.length < 2) throw new Error("a page needs at least two tickets");
    offset += page.items.length - 1;
  }
  state.since = latest;
}
