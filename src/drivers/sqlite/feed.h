#pragma once

#include "drivers/sql/feed.h"
#include "drivers/sqlite/installer.h"

namespace syncline::sqlite {

// There is one writer at a time, so entries are numbered in the order of their commits.
class SqliteFeed final : public sql::SqlFeed {
 public:
  SqliteFeed(Connection& connection, SqliteInstaller& installer, Write write)
      : SqlFeed(connection), connection_(connection), installer_(installer), write_(std::move(write)) {}

  std::string position() override;
  std::int64_t clock() override;
  void read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) override;
  std::optional<std::uint64_t> recount(const Watch& watch, const Tally& tally, const std::string& filter) override;
  void hold() override;
  bool let_go() override;

 private:
  bool is_installed() override { return installer_.history_tables().size() == 3; }
  void write(const std::string& statements) override { write_(statements); }
  [[nodiscard]] std::string entries(const std::string& tags, const std::string& from,
                                    const std::string& to) const override;

  Connection& connection_;
  SqliteInstaller& installer_;
  Write write_;
  bool holding_ = false;
};

}  // namespace syncline::sqlite
