#pragma once

#include "drivers/mysql/connection.h"
#include "drivers/mysql/installer.h"
#include "drivers/sql/feed.h"

namespace syncline::mysql {

// Nothing here says in which order transactions committed. So triggers write to a queue, and `seal` moves what has
// committed into the history under the next serial number. What a snapshot still sees in the queue is delivered too, or
// a transaction could arrive in part. A position is the serial number, a colon, and the ids of those entries.
class MysqlFeed final : public sql::SqlFeed {
 public:
  MysqlFeed(Connection& connection, const MysqlInstaller& installer)
      : SqlFeed(connection), connection_(connection), installer_(installer) {}

  void seal() override;
  std::string position() override;
  std::int64_t clock() override;
  void read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) override;
  std::optional<std::uint64_t> recount(const Watch& watch, const Tally& tally, const std::string& filter) override;

 private:
  bool is_installed() override { return installer_.has_history(); }
  void write(const std::string& statements) override;
  [[nodiscard]] std::string entries(const std::string& tags, const std::string& from,
                                    const std::string& to) const override;

  [[nodiscard]] std::string select(const std::string& list, const std::string& condition, const std::string& from,
                                   const std::string& to) const;

  Connection& connection_;
  const MysqlInstaller& installer_;
};

}  // namespace syncline::mysql
