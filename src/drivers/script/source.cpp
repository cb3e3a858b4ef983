#include <fmt/core.h>

#include "data/temporal.h"
#include "drivers/script/driver.h"
#include "drivers/script/harvest.h"
#include "drivers/script/script.h"

namespace syncline::script {
namespace {

using Json = nlohmann::json;

constexpr int kBatchHint = 1000;
constexpr size_t kMostStateBytes = size_t{1} << 20U;

std::optional<std::string> answer_about_ids(Briefing& briefing, std::string_view service, std::string_view text) {
  if (service != "isKnown" && service != "knownIds") return std::nullopt;
  const Json arguments = Json::parse(text);
  const TableName table{"", arguments.at(0)};
  const Json& second = arguments.at(1);
  if (service == "isKnown") return Json(briefing.is_known(table, second)).dump();
  const auto before = second.is_null() ? std::nullopt : temporal::parse_timestamp(second.get<std::string>(), true);
  return Json(briefing.known_ids(table, before.value_or(temporal::kInfinity))).dump();
}

class ScriptSource final : public records::RecordSource {
 public:
  ScriptSource(const Address& address, Cancellation& cancellation)
      : RecordSource({address.canonical(), address.canonical()}), path_(address.path), cancellation_(cancellation) {
    if (!std::filesystem::is_regular_file(path_))
      throw Error(ErrorKind::Usage, "there is no such file", "Check the path.");
  }

 private:
  static Json read_all(Script& script, const std::optional<std::string>& payload) {
    try {
      script.call("openReader", Json::array({payload ? Json(*payload) : Json(), kBatchHint}).dump());
      while (script.call("read").get<bool>()) script.check_total_time();
    } catch (const Error&) {
      try {
        script.call("closeReader", "null", true);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the cause
      }
      throw;
    }
    return script.call("closeReader", "null", true);
  }

  void run(Briefing& briefing, Harvest& harvest, Reading& reading) const {
    const std::string state = briefing.state();
    const Script* running = nullptr;
    Script script(path_, briefing.options(), state, cancellation_, [&](auto service, auto first, auto second) {
      if (service != "emit") return answer_about_ids(briefing, service, first);
      // A short one may be in any text by chance.
      if (running != nullptr && running->secrets().are_in(second, 8))
        throw Error(ErrorKind::Failed, path_ + ": a record holds a secret, and would be stored in the clear");
      harvest.add(first, second);
      return std::optional<std::string>("");
    });
    running = &script;
    const Json end = read_all(script, briefing.options().payload);
    reading.state = end.at("state");
    reading.keeps_ids = end.at("usesIds");
    reading.is_incremental =
        end.value("incremental", end.at("implied") || briefing.was_incremental() || !reading.state.empty());
    // A table whose set was empty has lost its rows. One that was not named is left alone.
    for (const TableName& fed : briefing.fed_tables()) {
      if (std::ranges::count(end.at("named"), Json(fed.name)) > 0) harvest.crops()[fed].outline.name = fed;
    }
    if (reading.state.size() > kMostStateBytes)
      throw Error(ErrorKind::Failed, path_ + ": its state is larger than 1 MB");
    if (script.secrets().are_in(reading.state, 1))
      throw Error(ErrorKind::Failed, path_ + ": its state holds a secret, and would be stored in the clear");
  }

  void gather(Briefing& briefing, Reading& reading) override {
    Harvest harvest(briefing);
    run(briefing, harvest, reading);
    // A full read without any row meets the guard.
    if (reading.is_incremental || harvest.crops().empty()) {
      for (const TableName& fed : briefing.fed_tables()) harvest.crops()[fed].outline.name = fed;
    }
    for (auto& entry : harvest.crops()) {
      entry.second.outline.is_incremental = reading.is_incremental;
      add({.name = entry.first}, [&] {
        return records::infer_table(entry.second.outline, harvest.scan_of(entry.second), briefing, reading.notes);
      });
    }
  }

  std::string path_;
  Cancellation& cancellation_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<ScriptSource>(address, cancellation);
}

}  // namespace syncline::script
