#include "server/run_history.h"

#include "server/log.h"

namespace syncline::server {

RunHistory::RunHistory(LocalStore& store) : store_(store) {
  store_.run(
      "UPDATE runs SET summary = json_set(summary, '$.status', 'interrupted') "
      "WHERE json_extract(summary, '$.status') = 'running'");
}

void RunHistory::save(const Json& summary, const Json& report) {
  const std::string job = summary.at("job");
  const std::string text = json_text(report);
  try {
    store_.transaction([&] {
      store_.run("REPLACE INTO runs VALUES (?, ?, ?, ?)",
                 {summary.at("id").get<std::int64_t>(), job, json_text(summary),
                  report.is_null() ? Value() : Value::of_text(text)});
      if (report.is_null()) return;
      const auto nth = [&](std::int64_t place) {
        return store_.number("SELECT id FROM runs WHERE job = ? ORDER BY id DESC LIMIT 1 OFFSET ?", {job, place})
            .value_or(0);
      };
      store_.run("UPDATE runs SET report = NULL WHERE id = ?", {nth(kMostReports)});
      store_.run("DELETE FROM runs WHERE job = ? AND id <= ?", {job, nth(kMostRuns)});
    });
  } catch (const Error& error) {
    log("job " + job + ": its run was not recorded: " + error.what());
  }
}

std::int64_t RunHistory::last_id() const { return store_.number("SELECT max(id) FROM runs").value_or(0); }

Json RunHistory::list(const std::string& job, std::int64_t before_id, std::int64_t limit) const {
  Json all = Json::array();
  const auto add = [&](Row row) { all.push_back(Json::parse(row[0].bytes())); };
  job.empty() ? store_.run("SELECT summary FROM runs WHERE id < ? ORDER BY id DESC LIMIT ?", {before_id, limit}, add)
              : store_.run("SELECT summary FROM runs WHERE job = ? AND id < ? ORDER BY id DESC LIMIT ?",
                           {job, before_id, limit}, add);
  return all;
}

Json RunHistory::find(std::int64_t id) const {
  Json run;
  store_.run("SELECT summary, report FROM runs WHERE id = ?", {id}, [&](Row row) {
    run = Json::parse(row[0].bytes());
    run["report"] = row[1].is_null() ? Json() : Json::parse(row[1].bytes());
  });
  return run;
}

}  // namespace syncline::server
