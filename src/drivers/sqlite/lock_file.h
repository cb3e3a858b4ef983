#pragma once

#include <string>

namespace syncline::sqlite {

// Numbered locks that end with the process. They are on a file beside the database, since closing any other descriptor
// of the database would drop SQLite's own locks.
class LockFile {
 public:
  explicit LockFile(const std::string& database_path);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  bool set(int number, bool locked) const;

 private:
  int descriptor_;
};

}  // namespace syncline::sqlite
