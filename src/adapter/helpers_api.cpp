#include "adapter/helpers_api.h"

#include <fmt/core.h>

#include "adapter/deletion_search.h"
#include "base/strings.h"
#include "data/secret_box.h"
#include "data/temporal.h"

namespace syncline::adapter {
namespace {

struct Call {
  Adapter& adapter;
  const Json& given;  // by name
  Cancellation& cancellation;

  [[nodiscard]] Ledger ledger() const {
    const std::string structure = given.at("structure");
    if (structure.size() > 200) throw Error(ErrorKind::Usage, "a structure's name has at most 200 bytes");
    return adapter.ledger(structure);
  }
  [[nodiscard]] std::int64_t time_or(const char* name, std::int64_t otherwise) const {
    return given.at(name).is_null() ? otherwise : time_in(given.at(name));
  }
};

Json detect_deleted(const Call& call) {
  const std::int64_t after = call.time_or("after", temporal::kMinusInfinity);
  const std::string name = call.given.at("structure");
  const std::vector<Structure> all =
      call.adapter.ask("getStructures", Json::object(), call.cancellation, Structure::list);
  const auto structure = std::ranges::find(all, name, &Structure::name);
  if (structure == all.end()) throw Error(ErrorKind::Usage, "the adapter has no structure " + name);
  find_deletions(call.adapter, *structure, call.cancellation);
  Json ids = Json::array();
  call.ledger().each_deleted_after(after,
                                   [&](std::string_view id) { ids.push_back(structure->json_of(std::string(id))); });
  return ids;
}

Json track_deletion(const Call& call) {
  call.adapter.check_structure(call.given.at("structure"));
  Ledger ledger = call.ledger();
  // Either the record has come back, or the time is coarse. A whole read tells.
  if (!ledger.add_deletion(id_text(call.given.at("recordId")), time_in(call.given.at("time"))))
    ledger.set_note("doubt", random_hex(8));
  return true;
}

Json enumerate_known_ids(const Call& call) {
  const std::int64_t limit =
      call.given.at("limit").is_null() ? 10'000 : std::clamp<std::int64_t>(call.given.at("limit"), 1, 100'000);
  // An id was first seen by our clock.
  const std::int64_t before = call.given.at("knownBefore").is_null()
                                  ? temporal::kInfinity
                                  : time_in(call.given.at("knownBefore")) - call.adapter.skew();
  Json ids = call.ledger().known_ids(before, call.given.at("page"), limit + 1);
  const bool has_more = std::ssize(ids) > limit;
  if (has_more) ids.erase(ids.size() - 1);
  const Json next = has_more ? ids.back() : Json();
  return {{"ids", std::move(ids)}, {"next", next}};
}

struct Helper {
  std::string_view name;
  std::string_view parameters;  // in order
  Json (*run)(const Call&);
};

constexpr std::array kHelpers = {
    Helper{"startSync", "id waitForCompletion",
           [](const Call& c) -> Json { return c.adapter.start_sync(c.given.at("waitForCompletion") == true); }},
    Helper{"getParameter", "id name",
           [](const Call& c) -> Json { return c.adapter.parameters.values(c.given.at("name")); }},
    Helper{"getPollingPeriod", "id", [](const Call& c) -> Json { return c.adapter.parameters.polling_seconds(); }},
    Helper{"trackRecordDeletion", "id structure time recordId", track_deletion},
    Helper{"detectDeleted", "id structure after", detect_deleted},
    Helper{"isKnownID", "id structure recordId",
           [](const Call& c) -> Json { return c.ledger().is_known(id_text(c.given.at("recordId"))); }},
    Helper{"enumerateKnownIDs", "id structure knownBefore page limit", enumerate_known_ids},
};

}  // namespace

Json call_helper(Adapter& adapter, const std::string& method, const Json& parameters, Cancellation& cancellation) {
  const auto* helper = std::ranges::find(kHelpers, method, &Helper::name);
  if (helper == kHelpers.end()) throw Error(ErrorKind::Usage, "there is no method " + method, "", kUnsupported);
  Json given = Json::object();
  for (const std::string_view name : split(helper->parameters, ' ')) {
    const size_t place = given.size();
    const std::string key(name);
    if (parameters.is_array()) {
      given[key] = place < parameters.size() ? parameters[place] : Json();
    } else {
      given[key] = parameters.value(key, Json());
    }
  }
  if (given.at("id") != adapter.id())
    throw Error(ErrorKind::Usage, fmt::format("the id of this adapter is {}, and it may name no other", adapter.id()));
  return helper->run({adapter, given, cancellation});
}

}  // namespace syncline::adapter
