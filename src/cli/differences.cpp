#include "cli/differences.h"

#include "cli/output.h"
#include "cli/summary.h"

namespace syncline::cli {
namespace {

void print_example(const std::string& table, const Findings::Example& example) {
  fmt::print("{} {} is {}{}{}\n", printable(table), shortened(example.key), example.kind,
             example.cause.empty() ? "" : ": ", printable(example.cause));
  for (const Findings::Cell& cell : example.cells) {
    fmt::print("  {}: source {}, target {}\n", printable(cell.column), shortened(cell.source), shortened(cell.target));
  }
}

Json example_json(const Findings::Example& example) {
  Json json = {{"kind", example.kind}, {"key", Json::parse(example.key)}};
  for (const Findings::Cell& cell : example.cells) {
    json["columns"][cell.column] = {{"source", Json::parse(cell.source)}, {"target", Json::parse(cell.target)}};
  }
  if (!example.cause.empty()) json["cause"] = example.cause;
  return json;
}

}  // namespace

int verdict_of(const RunReport& report) {
  if (const int status = exit_status_of(report); status != kExitDone) return status;
  const bool differs = std::ranges::any_of(
      report.tables, [](const TableReport& table) { return table.findings.total() > 0 || table.absent; });
  return differs ? kExitDifferent : kExitDone;
}

void print_differences(const RunReport& report) {
  std::vector<std::vector<std::string>> rows = {{"table", "rows", "missing", "extra", "different", "unfit"}};
  for (const TableReport& table : report.tables) {
    const Findings& found = table.findings;
    rows.push_back({label_of(report, table)});
    for (const std::uint64_t count : {found.rows, found.missing, found.extra, found.different, found.unfit})
      rows.back().push_back(with_separators(count));
    if (table.error) rows.back().emplace_back(table.status());
  }
  if (!report.tables.empty()) print_columns(rows, 1);
  for (const TableReport& table : report.tables) {
    const std::string label = label_of(report, table);
    for (const Findings::Example& example : table.findings.examples) print_example(label, example);
    for (const std::string& note : table.notes) fmt::print("{}: {}\n", printable(label), printable(note));
    if (table.findings.changing > 0)
      fmt::print("{}: {} changed during the check\n", printable(label), plural(table.findings.changing, "row"));
  }
  for (const std::string& note : report.notes) fmt::print("{}\n", printable(note));
}

Json differences_json(const RunReport& report) {
  Json tables = Json::array();
  for (const TableReport& table : report.tables) {
    const Findings& found = table.findings;
    Json entry = {{"name", table.name.display()}, {"status", table.status()},   {"rows", found.rows},
                  {"missing", found.missing},     {"extra", found.extra},       {"different", found.different},
                  {"unfit", found.unfit},         {"changing", found.changing}, {"examples", Json::array()},
                  {"notes", table.notes}};
    if (!table.job.empty()) entry["job"] = table.job;
    for (const Findings::Example& example : found.examples) entry["examples"].push_back(example_json(example));
    if (table.error) entry["error"] = json_of(*table.error);
    tables.push_back(std::move(entry));
  }
  Json json = {
      {"exit_status", verdict_of(report)}, {"seconds", report.seconds}, {"tables", tables}, {"notes", report.notes}};
  if (report.error) json["error"] = json_of(*report.error);
  return json;
}

}  // namespace syncline::cli
