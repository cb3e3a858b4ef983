#pragma once

#include <map>
#include <optional>

#include "drivers/postgres/pgoutput.h"
#include "drivers/postgres/publications.h"

namespace syncline::postgres {

// Logical replication. A transaction is in the snapshot or not by its number, since its commit is in the log a moment
// before it shows.
class PostgresLog final : public ChangeLog {
 public:
  PostgresLog(const Address& address, Cancellation& cancellation, Connection& connection)
      : address_(address), cancellation_(cancellation), connection_(connection), publications_(connection) {}

  // At each Source::snapshot. `server_life` changes with each restart, crash or restore.
  void use(const std::map<TableName, Relation>& relations, const std::string& server_life);

  void expect() override { publications_.read_slots(); }
  std::vector<Lack> lacks() override { return publications_.lacks(); }
  Installation examine(const Watch& watch) override;
  Plan plan(const Subscription& subscription) override {
    return publications_.plan(subscription, !temporary_slot_.empty());
  }
  void carry_out() override;
  void start(std::vector<LogReader> readers, bool only_stands) override;
  std::string read(LogSink& sink) override;
  [[nodiscard]] Fate fate(Ticket ticket) const override { return unseen_.contains(ticket) ? Fate::Later : Fate::In; }
  [[nodiscard]] bool has_unsettled() const override { return !unseen_.empty(); }
  void acknowledge(const std::vector<std::string>& positions) override;
  Lag lag() override;
  std::vector<Hold> holds() override { return publications_.holds(); }

 private:
  struct Commit {
    Lsn lsn = 0;
    std::uint64_t time = 0;
    std::uint32_t transaction = 0;
  };
  struct Position;
  struct Horizon;

  void place_readers(const Horizon& horizon, LogSink& sink);
  [[nodiscard]] bool takes_binary() const;
  void open_stream();
  void take(std::string_view pgoutput, LogSink& sink);
  void peek_through(const Horizon& horizon, LogSink& sink);
  void read_through(const Horizon& horizon, LogSink& sink);
  void begin(const Horizon& horizon);
  void flush_log();
  void keep_slot();
  Lsn confirmed_now();

  const Address& address_;
  Cancellation& cancellation_;
  Connection& connection_;
  Publications publications_;
  std::uint64_t life_ = 0;
  std::string temporary_slot_;  // until the target has something to show for it
  std::optional<Stream> stream_;
  bool is_streaming_ = false;
  std::optional<Connection> flusher_;

  std::optional<Pgoutput> decoder_;
  bool only_stands_ = false;
  Lsn confirmed_ = 0;
  Lsn sent_ = 0;     // every transaction that commits before this has been read
  Lsn through_ = 0;  // the end of the log at the last read
  Ticket ticket_ = 0;
  std::optional<Commit> next_;    // of a transaction whose Begin has come
  bool is_inside_ = false;        // and its changes are being read
  std::optional<Commit> latest_;  // that has changed a table; nothing if that is not known
  std::map<Ticket, Commit> unseen_;
  std::map<size_t, Commit> awaited_;  // by reader: what must come again if the server's history is the same
};

}  // namespace syncline::postgres
