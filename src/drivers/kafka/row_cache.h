#pragma once

#include <optional>

#include "base/file.h"
#include "connector/read.h"
#include "state/sqlite_file.h"

namespace syncline::kafka {

// The last row of each key in a prefix's topics, on this machine. Its stamps tell whether it is still true. While
// another process has the file, or if there is no place for one, it is temporary.
class RowCache {
 public:
  struct Key {
    std::int64_t topic = 0;  // from `id_of`
    std::int64_t position = 0;
    std::string_view text;
  };
  using Visit = std::function<void(std::string_view key, std::string_view row)>;

  explicit RowCache(const std::string& name);

  std::int64_t id_of(const std::string& topic);
  std::string stamp(std::int64_t topic);
  void set_stamp(std::int64_t topic, const std::string& stamp);

  std::optional<std::string> find(const Key& key);
  // Gives false, and does nothing, if the key has a row.
  bool add(const Key& key, std::string_view row);
  void put(const Key& key, std::string_view row);
  void erase(const Key& key);
  void clear(std::int64_t topic);
  bool has_rows(std::int64_t topic);
  // The visitor may change other topics.
  void each(std::int64_t topic, Span positions, const Visit& visit);
  // Gives `to` the rows of `from`, which is left empty.
  void move(std::int64_t from, std::int64_t to);

  void begin() { file_.execute("BEGIN"); }
  void commit() { file_.execute("COMMIT"); }
  void rollback() { file_.execute("ROLLBACK"); }
  // Undoes the work if it throws. It needs no transaction.
  void atomically(const std::function<void()>& work);

 private:
  std::string lock(const std::string& name);

  std::optional<File> lock_;
  SqliteFile file_;
};

}  // namespace syncline::kafka
