#include "cli/summary.h"

#include <fmt/format.h>

#include <map>

#include "cli/json.h"
#include "cli/output.h"
#include "connector/target.h"

namespace syncline::cli {
namespace {

std::string_view status_of(const TableReport& table) {
  if (!table.error) return "done";
  return table.error->kind() == ErrorKind::Held ? "held" : "failed";
}

double rate(const Counts& counts, double seconds) {
  return seconds > 0 ? static_cast<double>(counts.written()) / seconds : 0;
}

std::vector<std::string> summary_row(std::string name, const Counts& counts, double seconds) {
  return {std::move(name),
          with_separators(counts.inserted),
          with_separators(counts.updated),
          with_separators(counts.deleted),
          with_separators(counts.rejected),
          spoken_seconds(seconds),
          with_separators(static_cast<std::uint64_t>(rate(counts, seconds)))};
}

std::vector<std::string> notes_of(const TableReport& table) {
  std::vector<std::string> notes = table.notes;
  if (!table.statements.empty() && table.target_name != table.name) {
    notes.push_back("it is named " + table.target_name.display() + " in the target");
  }
  if (table.counts.zero_dates > 0) notes.push_back(plural(table.counts.zero_dates, "all-zero date") + " became NULL");
  return notes;
}

bool marked_rows(const TableReport& table) { return table.marks && table.counts.deleted > 0; }

}  // namespace

int exit_status_of(const RunReport& report) {
  if (report.error) return exit_status_of(*report.error);
  for (const int status : {kExitFailed, kExitUsage, kExitHeld}) {
    for (const TableReport& table : report.tables) {
      if (table.error && exit_status_of(*table.error) == status) return status;
    }
  }
  const bool rejects = std::ranges::any_of(report.tables, [](const TableReport& t) { return t.counts.rejected > 0; });
  return rejects ? kExitRejects : kExitDone;
}

void print_errors(const RunReport& report) {
  if (report.error) {
    print_error(*report.error);
    if (report.error->kind() == ErrorKind::Cancelled) return;
  }
  std::map<std::string, std::vector<const TableReport*>> by_message;
  for (const TableReport& table : report.tables) {
    if (table.error) by_message[table.error->what() + table.error->hint()].push_back(&table);
  }
  for (const auto& [message, tables] : by_message) {
    std::string subject = "table " + tables[0]->name.display();
    if (tables.size() > 1) subject += " and " + plural(tables.size() - 1, "other");
    if (const auto& error = tables[0]->error) print_error(*error, subject);
  }
}

void print_summary(const RunReport& report, bool dry_run) {
  std::vector<std::vector<std::string>> rows = {
      {"table", "inserted", "updated", "deleted", "rejected", "time", "rows/s"}};
  std::vector<std::string> notes = report.notes;
  Counts total;
  for (const TableReport& table : report.tables) {
    for (const std::string& statement : dry_run ? table.statements : std::vector<std::string>()) {
      fmt::print("{};\n", printable(statement));
    }
    rows.push_back(summary_row(table.name.display(), table.counts, table.seconds));
    if (table.error) rows.back().emplace_back(status_of(table));
    for (const std::string& note : notes_of(table)) notes.push_back(table.name.display() + ": " + note);
    total += table.counts;
  }
  if (report.tables.size() > 1) rows.push_back(summary_row("total", total, report.seconds));
  if (!report.tables.empty()) print_columns(rows, 1);
  if (dry_run && !report.tables.empty()) notes.emplace_back("This was a dry run: nothing was written.");
  if (!dry_run && std::ranges::any_of(report.tables, marked_rows)) {
    notes.push_back(
        fmt::format("Deleted rows are kept and marked. Read the live ones with: WHERE {} IS NULL", kDeletedAt));
  }
  if (!dry_run && total.rejected > 0) {
    notes.push_back(plural(total.rejected, "row") + " did not fit. See why with: syncline rejects TARGET");
  }
  for (const std::string& note : notes) fmt::print("{}\n", printable(note));
}

void print_summary_json(const RunReport& report, bool dry_run) {
  Json tables = Json::array();
  for (const TableReport& table : report.tables) {
    Json entry = {{"name", table.name.display()},      {"target", table.target_name.display()},
                  {"status", status_of(table)},        {"inserted", table.counts.inserted},
                  {"updated", table.counts.updated},   {"deleted", table.counts.deleted},
                  {"rejected", table.counts.rejected}, {"zero_dates", table.counts.zero_dates},
                  {"seconds", table.seconds},          {"rows_per_second", rate(table.counts, table.seconds)},
                  {"statements", table.statements},    {"notes", notes_of(table)}};
    if (table.marks) entry["live_filter"] = fmt::format("{} IS NULL", kDeletedAt);
    if (table.error) entry["error"] = json_of(*table.error);
    tables.push_back(std::move(entry));
  }
  Json json = {{"exit_status", exit_status_of(report)},
               {"dry_run", dry_run},
               {"seconds", report.seconds},
               {"tables", std::move(tables)},
               {"notes", report.notes}};
  if (report.error) json["error"] = json_of(*report.error);
  print_json(json);
}

}  // namespace syncline::cli
