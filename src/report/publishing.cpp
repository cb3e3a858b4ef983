#include "report/publishing.h"

#include "base/strings.h"
#include "data/temporal.h"
#include "report/status.h"
#include "report/words.h"

namespace syncline {

double behind_seconds(const Backlog& backlog) {
  return backlog.oldest == 0
             ? 0
             : std::max(0.0, static_cast<double>(temporal::now() - backlog.oldest) / temporal::kMicrosPerSecond);
}

Json time_json(std::int64_t time) { return time == 0 ? Json() : Json(time_text(time)); }

Json counts_json(const Counts& counts) {
  return {{"inserted", counts.inserted}, {"updated", counts.updated}, {"deleted", counts.deleted}};
}

Json outcomes_json(const std::vector<Outcome>& outcomes) {
  Json list = Json::array();
  for (const Outcome& each : outcomes) {
    list.push_back({{"name", each.name},
                    {"status", name_of(each.status)},
                    {"imported", counts_json(each.imported)},
                    {"exported", counts_json(each.exported)},
                    {"conflicts", each.conflicts},
                    {"waiting", each.waiting},
                    {"seconds", each.seconds},
                    {"notes", each.notes}});
    if (each.error) list.back()["error"] = json_of(*each.error);
  }
  return {{"exit_status", exit_status_of(outcomes)}, {"subscribers", list}};
}

Json subscribers_json(const std::vector<SubscriberReport>& reports, size_t most_log_entries) {
  Json list = Json::array();
  for (const auto& [subscriber, backlog, entries] : reports) {
    Json log = Json::array();
    for (const LogEntry& entry : std::span(entries).first(std::min(entries.size(), most_log_entries))) {
      log.push_back({{"cycle", entry.cycle},
                     {"direction", entry.is_export ? "export" : "import"},
                     {"started", time_json(entry.started)},
                     {"updated_at", time_json(entry.updated)},
                     {"last_transaction", time_json(entry.last_transaction)},
                     {"outcome", entry.outcome}});
      log.back().update(counts_json(entry.counts));
    }
    Json directions = Json::object();
    for (const auto& [tables, direction] : subscriber.settings.directions)
      directions[tables] = split(kDirections, '|').at(static_cast<size_t>(direction));
    Json filters = Json::object();
    for (const auto& [tables, filter] : subscriber.settings.filters) filters[tables] = filter;
    list.push_back({{"name", subscriber.name},
                    {"description", subscriber.description},
                    {"address", subscriber.address},
                    {"site_number", subscriber.number},
                    {"active", subscriber.active},
                    {"service_lock", subscriber.service_lock.empty() ? Json() : Json(subscriber.service_lock)},
                    {"tables", subscriber.settings.tables},
                    {"excludes", subscriber.settings.excludes},
                    {"filters", filters},
                    {"directions", directions},
                    {"behind_changes", backlog.changes},
                    {"behind_seconds", behind_seconds(backlog)},
                    {"last_served", time_json(subscriber.progress.confirmed.time)},
                    {"waiting_conflicts", subscriber.progress.waiting},
                    {"log", log}});
  }
  return list;
}

Json row_json(const std::string& text) {
  try {
    check_nesting(text);
    // To keep the order of the columns takes a time that grows with the square of their number.
    return std::ranges::count(text, ':') < 20'000 ? Json::parse(text) : parse_json(text);
  } catch (const std::exception&) {
    return text;
  }
}

Json conflict_json(const Conflict& conflict) {
  return {{"id", conflict.id},
          {"subscriber", conflict.subscriber},
          {"table", conflict.table.display()},
          {"key", row_json(conflict.key_text)},
          {"kind", name_of(conflict.kind)},
          {"waiting", conflict.waits_at != 0},
          {"winner", conflict.winner == Winner::Nobody ? Json() : Json(name_of(conflict.winner))},
          {"columns", conflict.contested},
          {"cause", conflict.cause},
          {"time", time_text(conflict.noted)},
          {"publisher_row", row_json(conflict.publisher_text)},
          {"subscriber_row", row_json(conflict.subscriber_text)}};
}

void each_conflict(Publisher& publisher, bool only_waiting, const std::function<void(const Conflict&)>& visit) {
  const Pool<Desk>::Lease desk = publisher.desk();
  if (!desk->store.conflicts.table.is_in(desk->target->tables())) return;
  desk->store.publication();  // for its version
  desk->store.conflicts.list(only_waiting, visit);
}

}  // namespace syncline
