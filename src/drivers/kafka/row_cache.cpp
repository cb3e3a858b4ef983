#include "drivers/kafka/row_cache.h"

#include <fmt/core.h>
#include <sys/file.h>

#include "base/error.h"
#include "data/row_codec.h"

namespace syncline::kafka {

namespace fs = std::filesystem;

std::string RowCache::lock(const std::string& name) {
  const char* own = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (own == nullptr && (home == nullptr || !fs::is_directory(home))) return "";
  const fs::path folder = (own == nullptr ? fs::path(home) / ".cache" : own) / "syncline";
  const std::string path = folder / fmt::format("kafka-1-{:016x}", hash_64(name));
  try {
    if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
    return flock(lock_.emplace(File::open_to_append(path + ".lock")).descriptor(), LOCK_EX | LOCK_NB) == 0
               ? path + ".db"
               : "";
  } catch (const std::runtime_error&) {
    return "";
  }
}

RowCache::RowCache(const std::string& name) : file_(lock(name)) {
  file_.execute(
      "PRAGMA page_size = 16384; PRAGMA cache_size = -8192; PRAGMA locking_mode = EXCLUSIVE;"
      "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
      "CREATE TABLE IF NOT EXISTS topics (id INTEGER PRIMARY KEY, name TEXT UNIQUE, stamp TEXT);"
      "CREATE TABLE IF NOT EXISTS rows (topic INTEGER, position INTEGER, key TEXT, row TEXT,"
      " PRIMARY KEY (topic, position, key)) WITHOUT ROWID");
}

std::int64_t RowCache::id_of(const std::string& topic) {
  if (const auto id = file_.number("SELECT id FROM topics WHERE name = ?", {topic})) return *id;
  return file_.number("INSERT INTO topics (name) VALUES (?) RETURNING id", {topic}).value_or(0);
}

std::string RowCache::stamp(std::int64_t topic) {
  return file_.text("SELECT stamp FROM topics WHERE id = ?", {topic}).value_or("");
}

void RowCache::set_stamp(std::int64_t topic, const std::string& stamp) {
  file_.run("UPDATE topics SET stamp = ? WHERE id = ?", {stamp, topic});
}

std::optional<std::string> RowCache::find(const Key& key) {
  return file_.text("SELECT row FROM rows WHERE topic = ? AND position = ? AND key = ?",
                    {key.topic, key.position, key.text});
}

bool RowCache::add(const Key& key, std::string_view row) {
  return file_.run("INSERT OR IGNORE INTO rows VALUES (?, ?, ?, ?)", {key.topic, key.position, key.text, row}) > 0;
}

void RowCache::put(const Key& key, std::string_view row) {
  file_.run("REPLACE INTO rows VALUES (?, ?, ?, ?)", {key.topic, key.position, key.text, row});
}

void RowCache::erase(const Key& key) {
  file_.run("DELETE FROM rows WHERE topic = ? AND position = ? AND key = ?", {key.topic, key.position, key.text});
}

void RowCache::clear(std::int64_t topic) { file_.run("DELETE FROM rows WHERE topic = ?", {topic}); }

bool RowCache::has_rows(std::int64_t topic) {
  return file_.number("SELECT 1 FROM rows WHERE topic = ? LIMIT 1", {topic}).has_value();
}

void RowCache::each(std::int64_t topic, Span positions, const Visit& visit) {
  file_.run("SELECT key, row FROM rows WHERE topic = ? AND position BETWEEN ? AND ?",
            {topic, positions.first, positions.last}, [&](Row row) { visit(row[0].bytes(), row[1].bytes()); });
}

void RowCache::move(std::int64_t from, std::int64_t to) {
  clear(to);
  file_.run("UPDATE rows SET topic = ? WHERE topic = ?", {to, from});
}

void RowCache::atomically(const std::function<void()>& work) {
  file_.run("SAVEPOINT work");
  try {
    work();
  } catch (...) {
    file_.execute("ROLLBACK TO work; RELEASE work");
    throw;
  }
  file_.run("RELEASE work");
}

}  // namespace syncline::kafka
