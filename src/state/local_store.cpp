#include "state/local_store.h"

#include <fmt/core.h>

#include "base/error.h"

namespace syncline {
namespace {

constexpr std::int64_t kApplicationId = 0x53796E63;
constexpr std::int64_t kVersion = 1;

// docs/formats.md describes it.
constexpr auto kSchema = R"(
CREATE TABLE settings (kind TEXT, owner TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, owner)) WITHOUT ROWID;
CREATE TABLE tokens (name TEXT PRIMARY KEY, hash TEXT UNIQUE NOT NULL, scope TEXT NOT NULL, made INT, expires INT);
CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, job TEXT NOT NULL, summary TEXT NOT NULL, report TEXT);
CREATE INDEX runs_by_job ON runs (job, id);
CREATE TABLE structures (number INTEGER PRIMARY KEY, adapter TEXT, name TEXT, UNIQUE (adapter, name));
CREATE TABLE known_ids (structure INT, id, first_seen INT, modified INT, PRIMARY KEY (structure, id)) WITHOUT ROWID;
CREATE TABLE deletions (serial INTEGER PRIMARY KEY AUTOINCREMENT, structure INT, id TEXT, time INT, UNIQUE (structure, id));
CREATE TABLE readings (serial INTEGER PRIMARY KEY, token TEXT UNIQUE);
CREATE TABLE pairs (structure INT, row_key TEXT, id TEXT, PRIMARY KEY (structure, row_key)) WITHOUT ROWID;
CREATE UNIQUE INDEX pairs_by_id ON pairs (structure, id);
CREATE TABLE creations (structure INT PRIMARY KEY, records TEXT);
CREATE TABLE site_rows (structure INT, row_key TEXT, packed_key BLOB, agreed BLOB, modified TEXT, batch INT DEFAULT 0,
  is_due INT DEFAULT 0, wanted BLOB, refusal TEXT, unsent TEXT, is_unfit INT DEFAULT 0,
  PRIMARY KEY (structure, row_key));
CREATE INDEX site_rows_due ON site_rows (structure, row_key) WHERE is_due;
CREATE TABLE site_batches (adapter TEXT, serial INT, structure TEXT, layout TEXT, items BLOB);
)";

}  // namespace

LocalStore::LocalStore(const std::string& path) : SqliteFile(path) {
  const auto is_new = [this] { return number("SELECT count(*) FROM sqlite_schema") == 0; };
  if (is_new()) {
    execute("PRAGMA journal_mode = WAL");
    transaction([&] {
      if (is_new())
        execute(
            fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}", kSchema, kApplicationId, kVersion)
                .c_str());
    });
  }
  if (number("PRAGMA application_id") != kApplicationId)
    throw Error(ErrorKind::Usage, path + " is not Syncline's state", "Name another file under server, state.");
  if (number("PRAGMA user_version") > kVersion)
    throw Error(ErrorKind::Failed, path + " was written by a later release", "Upgrade Syncline.");
  execute(
      "CREATE TEMP TABLE seen_ids (id PRIMARY KEY) WITHOUT ROWID; PRAGMA synchronous = FULL; PRAGMA journal_size_limit "
      "= 16000000; CREATE TEMP TABLE seen (row_key TEXT PRIMARY "
      "KEY) WITHOUT ROWID");
}

std::string LocalStore::setting(std::string_view kind, std::string_view owner) {
  return text("SELECT value FROM settings WHERE kind = ? AND owner = ?", {kind, owner}).value_or("");
}

void LocalStore::set(std::string_view kind, std::string_view owner, std::string_view value) {
  value.empty() ? run("DELETE FROM settings WHERE kind = ? AND owner = ?", {kind, owner})
                : run("REPLACE INTO settings VALUES (?, ?, ?)", {kind, owner, value});
}

}  // namespace syncline
