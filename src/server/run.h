#pragma once

#include <map>
#include <mutex>

#include "base/json.h"
#include "config/service.h"
#include "publish/publishing.h"

namespace syncline::server {

// One run of a job or a publisher, which others can watch. Every method is thread-safe.
class Run final : public Observer {
 public:
  struct Means {
    const Registry& drivers;
    OpenSite open_site;
    std::string folder;  // for commands
  };
  // Gets what ails a run that follows, which has no end to report it at.
  using OnTrouble = std::function<void(const Error&)>;

  Run(std::int64_t run_id, ScheduledJob scheduled, std::string trigger, OnTrouble on_trouble);

  // Gives the report. It throws nothing.
  Json carry_out(const Means& means);

  struct State {
    Counts counts;
    std::uint64_t moved_rows = 0;       // also those of a copy that is yet to be committed
    std::optional<std::int64_t> as_of;  // the target has all from before this time
    std::int64_t waiting = 0;           // conflicts
    std::optional<Error> error;         // the first, or while it follows the present one
    std::optional<ChangeLog::Lag> log;
    bool has_worked = false;  // for some table or subscriber
  };
  [[nodiscard]] State state() const;
  [[nodiscard]] Json summary() const;
  [[nodiscard]] Json progress() const;

  void planned(size_t tables, std::uint64_t rows) override;
  void started(const Table& table, const char* activity, std::uint64_t rows) override;
  void advanced(const Table& table, std::uint64_t rows) override;
  void finished(const TableReport& report) override;
  void retrying(const Error& error, double delay_seconds) override;
  void following(const RunReport& report, const Counts& total, double lag_seconds) override;

  const std::int64_t id;
  const ScheduledJob job;
  const std::int64_t started_at;
  Cancellation cancellation;

 private:
  struct Pass {
    std::string_view activity;
    std::uint64_t rows = 0;
    std::uint64_t expected_rows = 0;
  };
  struct Served {
    Outcome::Status status = Outcome::Status::Done;
    std::int64_t as_of = 0;
    std::int64_t waiting = 0;
    std::optional<Error> error;
  };

  Json sync(const Job& work, const Environment& environment);
  Json publish_with(const Publishing& work, const Means& means, const Environment& environment);
  void on_cycle(const Outcome& outcome);

  const std::string trigger_;
  const OnTrouble on_trouble_;
  const Stopwatch watch_;
  mutable std::mutex mutex_;
  State state_;
  std::string status_ = "running";
  std::optional<double> seconds_;
  size_t tables_ = 0;
  size_t finished_tables_ = 0;
  std::map<TableName, Pass> passes_;
  std::map<TableName, Counts> counted_;
  bool has_rounds_ = false;
  std::map<std::string, Served> served_;
};

}  // namespace syncline::server
