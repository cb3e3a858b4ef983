#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace simulator {

using Lines = std::vector<std::vector<std::string>>;

// One site's database, as its application and its administrator use it.
class Shop {
 public:
  Shop(std::string file, std::int64_t skew_ms);

  // False if a constraint refuses it, and then nothing has changed.
  bool run(const std::string& statements);
  // NULL is the empty string. A table that is not there has no rows.
  Lines query(const std::string& select);
  // Each word that starts with a w, in its rows and its conflicts.
  std::set<std::string> words(bool only_conflicts = false);

  void back_up();
  void restore();
  void become_copy_of(Shop& other);
  [[nodiscard]] bool has_backup() const { return backup_ != nullptr; }

  const std::string path;

  // Lets shops have their own clocks, and lets commits of other connections fail.
  static void take_over_sqlite();
  // After so many more commits, all fail, as if the process had died. Negative for never.
  static inline int commits_to_crash = -1;

 private:
  using Handle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  static Handle open(const std::string& file);

  std::int64_t skew_ms_;
  Handle handle_;
  Handle backup_{nullptr, sqlite3_close};
};

}  // namespace simulator
