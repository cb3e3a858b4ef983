#pragma once

#include <map>
#include <mutex>
#include <string>

#include <set>
#include "base/clock.h"
#include "sync/report.h"

namespace syncline::cli {

// Shows a run on standard error: on a terminal as one line that is redrawn, elsewhere as a plain line now and then.
class Progress final : public Observer {
 public:
  Progress();
  ~Progress() override;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void planned(size_t tables, std::uint64_t rows) override;
  void started(const Table& table, const char* activity, std::uint64_t rows) override;
  void advanced(const Table& table, std::uint64_t rows) override;
  void finished(const TableReport& report) override;
  void retrying(const Error& error, double delay_seconds) override;
  void following(const RunReport& report, const Counts& total, double lag_seconds) override;

 private:
  struct Pass {
    const char* activity = "";
    std::uint64_t rows = 0;
    std::uint64_t expected_rows = 0;
  };

  [[nodiscard]] std::string status() const;
  void show(bool at_once);
  void show_line(const std::string& line);
  void say_once(const std::string& line);
  void print_line(const std::string& line);

  std::mutex mutex_;
  bool terminal_;
  bool drawn_ = false;
  Stopwatch since_planned_;
  Stopwatch since_shown_;
  size_t tables_ = 0;
  size_t finished_tables_ = 0;
  std::uint64_t waiting_rows_ = 0;  // of tables not yet started
  std::uint64_t read_rows_ = 0;
  std::map<TableName, Pass> active_;
  std::set<std::string> said_;
  std::optional<std::uint64_t> shown_changes_;
};

}  // namespace syncline::cli
