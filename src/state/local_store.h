#pragma once

#include "state/sqlite_file.h"

namespace syncline {

// The SQLite file of a job file: what the server, its adapters and its sites remember. Each commit is durable.
class LocalStore : public SqliteFile {
 public:
  explicit LocalStore(const std::string& path);

  // Small things, by their kind and their owner. Empty stands for none.
  std::string setting(std::string_view kind, std::string_view owner);
  void set(std::string_view kind, std::string_view owner, std::string_view value);
};

}  // namespace syncline
