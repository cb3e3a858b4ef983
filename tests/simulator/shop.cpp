#include "shop.h"

#include <cctype>
#include <filesystem>
#include <stdexcept>

namespace simulator {
namespace {

std::int64_t present_skew_ms = 0;
int (*real_clock)(sqlite3_vfs*, sqlite3_int64*) = nullptr;

void copy(sqlite3* from, sqlite3* to) {
  sqlite3_backup* backup = sqlite3_backup_init(to, "main", from, "main");
  const int status = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (status != SQLITE_DONE) throw std::runtime_error("a copy failed");
}

int on_open(sqlite3* handle, char** /*message*/, const sqlite3_api_routines* /*api*/) {
  sqlite3_commit_hook(
      handle,
      [](void* /*context*/) {
        if (Shop::commits_to_crash > 0) --Shop::commits_to_crash;
        return Shop::commits_to_crash == 0 ? 1 : 0;
      },
      nullptr);
  return SQLITE_OK;
}

}  // namespace

void Shop::take_over_sqlite() {
  sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
  real_clock = system->xCurrentTimeInt64;
  system->xCurrentTimeInt64 = [](sqlite3_vfs* self, sqlite3_int64* time) {
    const int status = real_clock(self, time);
    *time += present_skew_ms;
    return status;
  };
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_open));
}

Shop::Handle Shop::open(const std::string& file) {
  sqlite3* handle = nullptr;
  sqlite3_open(file.c_str(), &handle);
  sqlite3_commit_hook(handle, nullptr, nullptr);
  sqlite3_exec(handle, "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON", nullptr,
               nullptr, nullptr);
  return {handle, sqlite3_close};
}

Shop::Shop(std::string file, std::int64_t skew_ms) : path(std::move(file)), skew_ms_(skew_ms), handle_(open(path)) {}

bool Shop::run(const std::string& statements) {
  present_skew_ms = skew_ms_;
  const int status =
      sqlite3_exec(handle_.get(), ("BEGIN;" + statements + ";COMMIT").c_str(), nullptr, nullptr, nullptr);
  present_skew_ms = 0;
  if (status == SQLITE_OK) return true;
  if (status != SQLITE_CONSTRAINT) throw std::runtime_error(statements + ": " + sqlite3_errmsg(handle_.get()));
  sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  return false;
}

Lines Shop::query(const std::string& select) {
  Lines lines;
  sqlite3_exec(
      handle_.get(), select.c_str(),
      [](void* out, int count, char** cells, char** /*names*/) {
        auto& line = static_cast<Lines*>(out)->emplace_back();
        for (int i = 0; i < count; ++i) line.emplace_back(cells[i] == nullptr ? "" : cells[i]);
        return 0;
      },
      &lines, nullptr);
  return lines;
}

std::set<std::string> Shop::words(bool only_conflicts) {
  std::set<std::string> words;
  for (const char* select : {"SELECT a || ' ' || b FROM item", "SELECT note FROM sale", "SELECT note FROM stock",
                             "SELECT publisher_row || subscriber_row FROM _syncline_conflicts"}) {
    if (only_conflicts && !std::string_view(select).ends_with("conflicts")) continue;
    for (const auto& line : query(select)) {
      const std::string& text = line[0];
      for (size_t at = text.find('w'); at != std::string::npos; at = text.find('w', at + 1))
        words.insert(text.substr(at, text.find_first_not_of("0123456789", at + 1) - at));
    }
  }
  return words;
}

void Shop::back_up() {
  backup_ = open(":memory:");
  copy(handle_.get(), backup_.get());
}

void Shop::restore() { copy(backup_.get(), handle_.get()); }

void Shop::become_copy_of(Shop& other) {
  handle_.reset();
  backup_.reset();
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(path + suffix);
  handle_ = open(path);
  copy(other.handle_.get(), handle_.get());
}

}  // namespace simulator
