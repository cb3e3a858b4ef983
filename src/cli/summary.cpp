#include "cli/summary.h"

#include <fmt/format.h>

#include <map>

#include "cli/output.h"
#include "connector/target.h"

namespace syncline::cli {
namespace {

std::vector<std::string> summary_row(std::string name, const Counts& counts, double seconds) {
  return {std::move(name),
          with_separators(counts.inserted),
          with_separators(counts.updated),
          with_separators(counts.deleted),
          with_separators(counts.rejected),
          spoken_seconds(seconds),
          with_separators(static_cast<std::uint64_t>(rate(counts, seconds)))};
}

bool marked_rows(const TableReport& table) { return table.marks && table.counts.deleted > 0; }

}  // namespace

std::string label_of(const RunReport& report, const TableReport& table) {
  if (!report.of_several_jobs) return table.name.display();
  return table.name.name.empty() ? table.job : table.job + "/" + table.name.display();
}

void print_errors(const RunReport& report) {
  (void)std::fflush(stdout);
  if (report.error) {
    print_error(*report.error);
    if (report.error->kind() == ErrorKind::Cancelled) return;
  }
  std::map<std::string, std::vector<const TableReport*>> by_message;
  for (const TableReport& table : report.tables) {
    if (table.error) by_message[table.error->what() + table.error->hint()].push_back(&table);
  }
  for (const auto& [message, tables] : by_message) {
    std::string subject = (tables[0]->name.name.empty() ? "job " : "table ") + label_of(report, *tables[0]);
    if (tables.size() > 1) subject += " and " + plural(tables.size() - 1, "other");
    if (const auto& error = tables[0]->error) print_error(*error, subject);
  }
}

void print_summary(const RunReport& report, bool dry_run) {
  std::vector<std::vector<std::string>> rows = {
      {"table", "inserted", "updated", "deleted", "rejected", "time", "rows/s"}};
  std::vector<std::string> notes = report.notes;
  Counts total;
  if (dry_run && !report.source_statements.empty()) {
    fmt::print("-- In the source:\n");
    for (const std::string& statement : report.source_statements) fmt::print("{};\n", printable(statement));
    fmt::print("-- In the target:\n");
  }
  for (const TableReport& table : report.tables) {
    for (const std::string& statement : dry_run ? table.statements : std::vector<std::string>()) {
      fmt::print("{};\n", printable(statement));
    }
    rows.push_back(summary_row(label_of(report, table), table.counts, table.seconds));
    if (table.error) rows.back().emplace_back(table.status());
    for (const std::string& note : notes_of(table)) notes.push_back(label_of(report, table) + ": " + note);
    total += table.counts;
  }
  if (report.tables.size() > 1) rows.push_back(summary_row("total", total, report.seconds));
  if (!report.tables.empty()) print_columns(rows, 1);
  if (dry_run && !report.tables.empty()) notes.emplace_back("This was a dry run: nothing was written.");
  if (!dry_run && std::ranges::any_of(report.tables, marked_rows)) {
    notes.push_back(
        fmt::format("Deleted rows are kept and marked. Read the live ones with: WHERE {} IS NULL", kDeletedAt));
  }
  if (!dry_run && total.rejected > 0 && std::ranges::any_of(report.tables, &TableReport::keeps_rejects)) {
    notes.push_back(plural(total.rejected, "row") + " did not fit. See why with: syncline rejects TARGET");
  }
  for (const std::string& note : notes) fmt::print("{}\n", printable(note));
}

}  // namespace syncline::cli
