#include <fmt/format.h>

#include "base/strings.h"
#include "cli/job_arguments.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/running.h"
#include "net/tunnel.h"
#include "sync/capture_plan.h"
#include "sync/selection.h"

namespace syncline::cli {
namespace {

// What the table and the engine allow. Set-up may need more privileges than reading does.
std::vector<std::string_view> capture_modes(const Table& table, Source& source) {
  std::vector<std::string_view> modes = {name_of(Capture::Scan)};
  const Index* key = table.natural_key();
  if (key == nullptr) return modes;
  if (source.cursors() != nullptr && !cursor_candidates(table).empty()) modes.push_back(name_of(Capture::Cursor));
  Watch watch{.table = &table};
  for (const std::string& name : key->columns) watch.key.push_back(*table.column(name));
  for (const Capture mode : {Capture::Stamp, Capture::Trigger}) {
    watch.stamps = mode == Capture::Stamp;
    if (source.installer() != nullptr && source.installer()->examine(watch).obstacle.empty())
      modes.push_back(name_of(mode));
  }
  if (source.log() != nullptr && source.log()->examine(watch).obstacle.empty()) modes.push_back(name_of(Capture::Log));
  return modes;
}

std::map<std::string, Driver> databases_in(const Registry& drivers) {
  std::map<std::string, Driver> databases = drivers.all();
  std::erase_if(databases, [](const auto& entry) { return entry.second.type_for == nullptr; });
  return databases;
}

Json table_json(const Table& table, Source& source, const Registry& drivers) {
  const Index* key = table.natural_key();
  const std::string grants = source.missing_grants(table);
  Json columns = Json::array();
  for (const Column& column : table.columns) {
    Json maps_to = Json::object();
    for (const auto& [scheme, driver] : databases_in(drivers)) maps_to[scheme] = driver.type_for(column.type);
    columns.push_back(
        {{"name", column.name}, {"type", column.type.native}, {"nullable", column.nullable}, {"maps_to", maps_to}});
  }
  return {{"name", table.name.display()},
          {"estimated_rows", table.estimated_rows},
          {"estimated_bytes", table.estimated_bytes > 0 ? Json(table.estimated_bytes) : Json()},
          {"key", key == nullptr ? std::vector<std::string>() : key->columns},
          {"capture_modes", grants.empty() ? Json(capture_modes(table, source)) : Json::array()},
          {"cursor_candidates", cursor_candidates(table)},
          {"missing_grants", grants},
          {"columns", columns}};
}

void print_table(const Json& table, const Registry& drivers) {
  const std::vector<std::string> key = table["key"];
  const std::vector<std::string> modes = table["capture_modes"];
  const Json& bytes = table["estimated_bytes"];
  fmt::print("{}: about {}{}; {}; capture: {}\n", printable(table["name"].get<std::string>()),
             plural(table["estimated_rows"], "row"),
             bytes.is_null() ? "" : fmt::format(", {:.1f} MB", bytes.get<double>() / (1U << 20U)),
             key.empty() ? "no key" : printable(fmt::format("key ({})", fmt::join(key, ", "))),
             modes.empty() ? "none" : fmt::to_string(fmt::join(modes, ", ")));
  for (const std::string name : table["cursor_candidates"])
    fmt::print("  a likely cursor: --cursor {}\n", printable(name));
  std::vector<std::vector<std::string>> rows = {{"", "column", "type"}};
  for (const auto& entry : databases_in(drivers)) rows[0].push_back("in " + entry.first);
  for (const Json& column : table["columns"]) {
    rows.push_back({"", column["name"], column["type"]});
    for (const auto& entry : databases_in(drivers)) rows.back().push_back(column["maps_to"][entry.first]);
  }
  print_columns(rows, rows[0].size());
  fmt::print("\n");
}

Json log_json(ChangeLog* log) {
  if (log == nullptr) return nullptr;
  Json json = {{"lacks", Json::array()}, {"slots", Json::array()}};
  for (const ChangeLog::Lack& lack : log->lacks())
    json["lacks"].push_back({{"what", lack.what}, {"remedy", lack.remedy}});
  for (const ChangeLog::Hold& hold : log->holds())
    json["slots"].push_back({{"name", hold.name}, {"target", hold.target}, {"retained_bytes", hold.retained_bytes}});
  return json;
}

void print_log_capture(const Json& log) {
  if (log.is_null()) return;
  const auto text = [](const Json& json, const char* key) { return printable(json.at(key).get<std::string>()); };
  if (!log.at("lacks").empty()) fmt::print("For --capture log:\n");
  for (const Json& lack : log.at("lacks")) fmt::print("  {}: {}\n", text(lack, "what"), text(lack, "remedy"));
  for (const Json& slot : log.at("slots"))
    fmt::print("The slot {} keeps {} of the log for {}.\n", text(slot, "name"),
               plural(slot.at("retained_bytes"), "byte"), text(slot, "target"));
}

int run_inspect(const Job& job, const Invocation& invocation) {
  const Tunnel way(job.source, invocation.cancellation);
  const auto source = invocation.drivers.open_source(way.address(), invocation.cancellation);
  const Selection selection(job.options, source->identity().default_schema, {}, false);
  Json tables = Json::array();
  std::vector<std::string> grants;
  Briefing briefing(job.options);
  if (source->intake() != nullptr) source->intake()->brief(briefing);
  std::vector<Table> all = source->snapshot();
  hide_stamps(all);
  for (const Table& table : selection.choose(std::move(all))) {
    if (source->intake() != nullptr) source->check_access(table, "");
    tables.push_back(table_json(table, *source, invocation.drivers));
    if (const std::string missing = tables.back()["missing_grants"]; !missing.empty()) grants.push_back(missing);
  }
  const Json log = log_json(source->log());
  if (invocation.json) {
    print_json({{"tables", tables}, {"missing_grants", grants}, {"log", log}});
    return kExitDone;
  }
  for (const Json& table : tables) print_table(table, invocation.drivers);
  fmt::print("{}. {}\n", plural(tables.size(), "table"),
             grants.empty() ? "No privilege is missing." : "To read them all, run in the source:");
  for (const std::string& grant : grants) fmt::print("  {}\n", printable(grant));
  print_log_capture(log);
  return kExitDone;
}

}  // namespace

Command inspect_command() {
  Command command{.name = "inspect",
                  .summary = "Show SOURCE's tables, keys and types, and the privileges that are missing."};
  const auto arguments = JobArguments::declare(command, "SOURCE | JOB", [](const OptionSpec& spec) {
    constexpr auto kForReading =
        "payload|param|secret|script-timeout|format|encoding|delimiter|header-line|decimal-mark|date-order";
    return (chooses_or_connects(spec) && spec.name != "target-ssh") ||
           std::ranges::count(split(kForReading, '|'), spec.name) > 0;
  });
  command.run = [arguments](const Invocation& invocation) {
    return run_inspect(arguments->single(&Job::source), invocation);
  };
  return command;
}

}  // namespace syncline::cli
