#pragma once

#include "drivers/postgres/connection.h"
#include "drivers/postgres/installer.h"
#include "drivers/sql/feed.h"

namespace syncline::postgres {

// An entry carries its transaction's number, and a position is a snapshot: xmin:xmax:the transactions still open.
class PostgresFeed final : public sql::SqlFeed {
 public:
  PostgresFeed(Connection& connection, const PostgresInstaller& installer)
      : SqlFeed(connection), connection_(connection), installer_(installer) {}

  // Of the transaction that has just begun.
  void use(std::string snapshot) { snapshot_ = std::move(snapshot); }

  std::string position() override;
  std::int64_t clock() override;
  std::set<Tag> changed(const std::vector<Tag>& tags, const std::string& from) override;
  Tally glance(Tag tag, const std::string& from) override;
  void read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) override;
  [[nodiscard]] bool precedes(const std::string& first, const std::string& second) const override;

 private:
  bool is_installed() override { return installer_.has_history(); }
  void write(const std::string& statements) override;
  sql::TextRows look(const std::string& statement) override;
  [[nodiscard]] std::string entries(const std::string& tags, const std::string& from,
                                    const std::string& to) const override;
  [[nodiscard]] std::string before(const std::string& position) const override;

  // The rows of the history, as SELECT *.
  [[nodiscard]] std::string select(const std::string& tags, const std::string& from, const std::string& to) const;

  Connection& connection_;
  const PostgresInstaller& installer_;
  std::string snapshot_;  // empty outside the source's snapshot
};

}  // namespace syncline::postgres
