#include "publish/conflict_store.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "config/values.h"
#include "publish/json.h"

namespace syncline {
namespace {

constexpr std::string_view kKinds = "edits|delete|key|constraint|unfit|refused|sum|discarded|outside";
constexpr std::string_view kWinners = "nobody|publisher|subscriber|both";

// Any database holds it, and a message may have been cut inside a character.
std::string in_ascii(const std::string& text) {
  const std::string quoted = stored_text(text);
  return std::ranges::all_of(text, [](char c) { return c >= ' '; }) ? text : quoted.substr(1, quoted.size() - 2);
}

std::string json_in_ascii(const std::string& json) { return nlohmann::ordered_json::parse(json).dump(-1, ' ', true); }

}  // namespace

std::string_view name_of(ConflictKind kind) { return split(kKinds, '|').at(static_cast<size_t>(kind)); }
std::string_view name_of(Winner winner) { return split(kWinners, '|').at(static_cast<size_t>(winner)); }

ConflictStore::ConflictStore(Target& target)
    : table(target, "conflicts",
            {{"id"},
             {"waits_at"},
             {"noted"},
             {"subscriber", Kind::Text},
             {"table_name", Kind::Text},
             {"kind", Kind::Text},
             {"winner", Kind::Text},
             {"cause", Kind::Text},
             {"row_key", Kind::Text},
             {"publisher_row", Kind::Text},
             {"subscriber_row", Kind::Text},
             {"details", Kind::Text},
             {"versions", Kind::Bytes}},
            1, "waits_at") {}

void ConflictStore::write(Operation operation, const std::vector<Conflict>& conflicts) {
  Batch batch(13);
  for (const Conflict& c : conflicts) {
    const nlohmann::json details = {{"table", c.table}, {"layout", c.layout},       {"contested", c.contested},
                                    {"tried", c.tried}, {"holds_row", c.holds_row}, {"awaited", c.awaited}};
    Buffer versions;
    put_item(versions, {.key = c.key, .before = c.base, .after = c.theirs, .time = c.time});
    put_item(versions, {.key = c.key, .after = c.ours});
    const auto text = [&](std::string_view value) { return Value::of_text(batch.arena().keep(value)); };
    batch.add_copy(
        {{Value::of_integer(c.id), Value::of_integer(c.waits_at), Value::of_integer(c.noted), text(c.subscriber),
          text(c.table.display()), text(name_of(c.kind)), text(name_of(c.winner)), text(in_ascii(c.cause)),
          text(json_in_ascii(c.key_text)), text(json_in_ascii(c.publisher_text)),
          text(json_in_ascii(c.subscriber_text)), text(stored_text(details)), Value::of_blob(versions.view())}});
  }
  table.write(operation, batch.rows());
}

void ConflictStore::read(const std::string& filter, const std::function<void(Conflict)>& visit) const {
  table.read(filter, [&](Row row) {
    const nlohmann::json details = nlohmann::json::parse(row[11].bytes());
    const std::vector<Item> versions = items_in(row[12].bytes());
    visit({.id = row[0].integer(),
           .subscriber = text_of(row[3]),
           .waits_at = static_cast<int>(row[1].integer()),
           .table = details.at("table"),
           .kind = static_cast<ConflictKind>(parse_choice(row[5].bytes(), kKinds)),
           .winner = static_cast<Winner>(parse_choice(row[6].bytes(), kWinners)),
           .cause = text_of(row[7]),
           .noted = row[2].integer(),
           .key_text = text_of(row[8]),
           .publisher_text = text_of(row[9]),
           .subscriber_text = text_of(row[10]),
           .layout = details.at("layout"),
           .contested = details.at("contested"),
           .key = std::string(versions.at(0).key),
           .base = Conflict::Bytes(versions[0].before),
           .theirs = Conflict::Bytes(versions[0].after),
           .ours = Conflict::Bytes(versions.at(1).after),
           .time = versions[0].time,
           .tried = details.at("tried"),
           .holds_row = details.at("holds_row"),
           .awaited = details.value("awaited", std::vector<std::uint64_t>())});
  });
}

void ConflictStore::remove(std::int64_t id) { table.erase(fmt::format("id = {}", id)); }

std::vector<Conflict> ConflictStore::waiting_at(int number) const {
  std::vector<Conflict> conflicts;
  read(fmt::format("waits_at = {}", number), [&](Conflict conflict) { conflicts.push_back(std::move(conflict)); });
  return conflicts;
}

std::optional<Conflict> ConflictStore::find(std::int64_t id) const {
  std::optional<Conflict> found;
  read(fmt::format("id = {}", id), [&](Conflict conflict) { found = std::move(conflict); });
  return found;
}

void ConflictStore::list(bool only_waiting, const std::function<void(const Conflict&)>& visit) const {
  read(only_waiting ? "waits_at > 0" : "", visit);
}

}  // namespace syncline
