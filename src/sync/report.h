#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "apply/counts.h"
#include "base/error.h"
#include "connector/change_log.h"
#include "data/table.h"
#include "sync/findings.h"

namespace syncline {

struct TableReport {
  std::string job;  // if it has a name
  TableName name;
  TableName target_name;
  Counts counts;  // of what was committed; `rejected` is all that wait
  double seconds = 0;
  bool marks = false;
  bool keeps_rejects = true;  // otherwise the notes have the first causes
  std::string_view capture = "scan";
  bool compared = false;                // in full, as `scan` always does
  std::vector<std::string> statements;  // DDL that ran, or would
  std::vector<std::string> notes;
  std::optional<Error> error;
  Findings findings;
  bool absent = false;  // `verify` found that the target lacks it, or a column of it

  [[nodiscard]] std::string_view status() const {
    if (!error) return "done";
    return error->kind() == ErrorKind::Held ? "held" : "failed";
  }
  void note(std::string text) {
    if (std::ranges::count(notes, text) == 0) notes.push_back(std::move(text));
  }
};

// Does a step for one table, whose failure is its own.
template <class Step>
void for_table(TableReport& report, Step step) {
  try {
    if (!report.error) step();
  } catch (const Error& error) {
    report.error = error;
  }
}

struct RunReport {
  std::deque<TableReport> tables;
  std::vector<std::string> notes;
  std::optional<Error> error;  // of the run as a whole
  double seconds = 0;
  bool of_several_jobs = false;                // then a job that failed as a whole is a table without a name
  std::optional<ChangeLog::Lag> log;           // as last measured
  std::vector<std::string> source_statements;  // that ran there, or would

  void note(std::string text) {
    if (std::ranges::count(notes, text) == 0) notes.push_back(std::move(text));
  }
};

// Told what a run is doing, from any of its threads.
class Observer {
 public:
  virtual ~Observer() = default;

  // The tables to come, and an estimate of their rows.
  virtual void planned(size_t tables, std::uint64_t rows) = 0;
  // A pass over about `rows` rows starts. `activity` is a literal such as "copying".
  virtual void started(const Table& table, const char* activity, std::uint64_t rows) = 0;
  virtual void advanced(const Table& table, std::uint64_t rows) = 0;
  virtual void finished(const TableReport& report) = 0;
  virtual void retrying(const Error& error, double delay_seconds) = 0;
  // After each round of a run that follows. The report is of the attempt in hand, and the total of all.
  virtual void following(const RunReport& report, const Counts& total, double lag_seconds) = 0;
};

}  // namespace syncline
