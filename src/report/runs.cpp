#include "report/runs.h"

#include <fmt/core.h>

#include "connector/target.h"
#include "report/status.h"
#include "report/words.h"

namespace syncline {

double rate(const Counts& counts, double seconds) {
  return seconds > 0 ? static_cast<double>(counts.written()) / seconds : 0;
}

std::vector<std::string> notes_of(const TableReport& table) {
  std::vector<std::string> notes = table.notes;
  if (!table.statements.empty() && table.target_name != table.name) {
    notes.push_back("it is named " + table.target_name.display() + " in the target");
  }
  if (table.counts.zero_dates > 0) notes.push_back(plural(table.counts.zero_dates, "all-zero date") + " became NULL");
  if (table.counts.erased > 0) notes.push_back("erased " + plural(table.counts.erased, "marked row"));
  return notes;
}

Json summary_json(const RunReport& report, bool dry_run) {
  Json tables = Json::array();
  for (const TableReport& table : report.tables) {
    Json entry = {{"name", table.name.display()},
                  {"target", table.target_name.display()},
                  {"status", table.status()},
                  {"capture", table.capture},
                  {"compared_in_full", table.compared},
                  {"inserted", table.counts.inserted},
                  {"updated", table.counts.updated},
                  {"deleted", table.counts.deleted},
                  {"rejected", table.counts.rejected},
                  {"erased", table.counts.erased},
                  {"zero_dates", table.counts.zero_dates},
                  {"seconds", table.seconds},
                  {"rows_per_second", rate(table.counts, table.seconds)},
                  {"statements", table.statements},
                  {"notes", notes_of(table)}};
    if (!table.job.empty()) entry["job"] = table.job;
    if (table.marks) entry["live_filter"] = fmt::format("{} IS NULL", kDeletedAt);
    if (table.error) entry["error"] = json_of(*table.error);
    tables.push_back(std::move(entry));
  }
  Json json = {{"exit_status", exit_status_of(report)},
               {"dry_run", dry_run},
               {"seconds", report.seconds},
               {"tables", std::move(tables)},
               {"source_statements", report.source_statements},
               {"notes", report.notes}};
  if (report.log)
    json["log"] = {{"lag_bytes", report.log->behind_bytes}, {"retained_bytes", report.log->retained_bytes}};
  if (report.error) json["error"] = json_of(*report.error);
  return json;
}

}  // namespace syncline
