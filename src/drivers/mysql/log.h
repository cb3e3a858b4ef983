#pragma once

#include <deque>
#include <optional>

#include "drivers/mysql/binlog.h"
#include "drivers/mysql/log_server.h"

namespace syncline::mysql {

// The binary log. The server keeps it for as long as it is set to, whoever reads it.
class MysqlLog final : public ChangeLog {
 public:
  MysqlLog(const Address& address, Cancellation& cancellation, Connection& connection)
      : address_(address), cancellation_(cancellation), connection_(connection), server_(connection) {}

  // Each snapshot is started through this, and a full one then gives its tables.
  void pin(const std::function<void()>& begin);
  void use(const std::vector<Table>& tables);

  void expect() override;
  std::vector<Lack> lacks() override { return server_.lacks(); }
  Installation examine(const Watch& watch) override;
  Plan plan(const Subscription& subscription) override {
    return {.is_ready = subscription.wanted.empty() || window_.has_value()};
  }
  void carry_out() override {}
  void start(std::vector<LogReader> readers, bool /*only_stands*/) override { readers_ = std::move(readers); }
  std::string read(LogSink& sink) override;
  [[nodiscard]] Fate fate(Ticket ticket) const override;
  [[nodiscard]] bool has_unsettled() const override {
    return binlog_ && (!recent_.empty() || !binlog_->prepared.empty());
  }
  void acknowledge(const std::vector<std::string>& /*positions*/) override {}
  Lag lag() override;

 private:
  struct Position;
  struct Landmark {
    std::uint64_t birth = 0;
    size_t reader = 0;
  };

  void open(const LogServer::Window& window, bool trusts_positions, LogSink& sink);
  void read_through(const LogServer::Window& window, LogSink& sink);
  void settle(const LogServer::Window& window);

  const Address& address_;
  Cancellation& cancellation_;
  Connection& connection_;
  LogServer server_;
  std::optional<std::uint64_t> anchor_;  // once it is expected: a place to start from for want of a position
  std::optional<LogServer::Window> window_;
  std::vector<Table> tables_;
  std::vector<LogReader> readers_;
  std::optional<LogStream> stream_;
  std::optional<Binlog> binlog_;
  std::deque<LoggedTransaction> recent_;              // that the snapshot may lack
  std::multimap<std::uint64_t, Landmark> landmarks_;  // where the readers stopped, if the log is the same
};

}  // namespace syncline::mysql
