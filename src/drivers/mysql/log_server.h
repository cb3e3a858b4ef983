#pragma once

#include <map>
#include <optional>

#include "connector/change_log.h"
#include "drivers/mysql/connection.h"

namespace syncline::mysql {

// What SQL says of the binary log. Places are as in binlog.h.
class LogServer {
 public:
  explicit LogServer(Connection& connection) : connection_(connection) {}

  std::vector<ChangeLog::Lack> lacks();
  std::uint64_t end();
  // By the place of each file's start: its size.
  std::map<std::uint64_t, std::uint64_t> files();
  // Of a place that `end` or `files` could have given.
  [[nodiscard]] std::string file_of(std::uint64_t place) const;

  // Where a snapshot stands: it has nothing from `after` on, and all before `before` but perhaps the last `open`
  // transactions.
  struct Window {
    std::uint64_t before = 0;
    std::uint64_t open = 0;
    std::uint64_t after = 0;
  };
  // `begin` starts a snapshot, and is called again in the hope of a window with nothing in it.
  Window around(const std::function<void()>& begin, int most_tries);
  // A place before which all has committed.
  std::uint64_t settled_place(Cancellation& cancellation);

 private:
  std::uint64_t place(const std::string& file, const std::string& offset);
  sql::TextRow status();
  std::uint64_t open_transactions();

  Connection& connection_;
  std::string base_name_;
};

// A connection that the server sends its binary log over.
class LogStream {
 public:
  LogStream(const Address& address, Cancellation& cancellation, const std::string& file, std::uint64_t offset);

  // It lasts until the next call.
  std::string_view next();

 private:
  Connection connection_;
};

}  // namespace syncline::mysql
