#include "state/known_ids.h"

#include <fmt/core.h>

#include <map>

#include "data/row_codec.h"
#include "data/temporal.h"

namespace syncline {
namespace {

std::int64_t number_of(const std::string& table_id) { return static_cast<std::int64_t>(hash_64(table_id) >> 1U); }

std::string hash_of(const std::string& table_id, const std::string& id) {
  const Hash128 hash = hash_128(table_id + id);
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

}  // namespace

KnownIds::KnownIds(Target& target)
    : table_(target, "known_ids", {{"hash", Kind::Bytes}, {"table_number"}, {"first_seen"}, {"id", Kind::Bytes}}),
      installed_(table_.is_in(target.tables())) {}

void KnownIds::install() {
  if (!std::exchange(installed_, true)) table_.create();
}

bool KnownIds::has(const std::string& table_id, const std::string& id) const {
  const std::string hash = hash_of(table_id, id);
  const Value key = Value::of_blob(hash);
  bool found = false;
  if (installed_) table_.read_keys({{&key, 1}}, [&](Row /*row*/) { found = true; });
  return found;
}

std::vector<std::string> KnownIds::list(const std::string& table_id, std::int64_t known_before) const {
  std::vector<std::string> ids;
  if (!installed_) return ids;
  table_.read(fmt::format("table_number = {} AND first_seen < {}", number_of(table_id), known_before),
              [&](Row row) { ids.push_back(text_of(row[3])); });
  std::ranges::sort(ids);
  return ids;
}

void KnownIds::add(const std::string& table_id, std::vector<std::string> ids) {
  std::map<std::string, std::string> by_hash;
  for (std::string& id : ids) {
    std::string hash = hash_of(table_id, id);
    by_hash.emplace(std::move(hash), std::move(id));
  }
  Batch keys(1);
  for (const auto& entry : by_hash) keys.add_copy({{Value::of_blob(entry.first)}});
  table_.read_keys(keys.rows(), [&](Row row) { by_hash.erase(text_of(row[0])); });
  std::vector<Value> rows;
  const Value now = Value::of_integer(temporal::now());
  for (const auto& [hash, id] : by_hash)
    rows.insert(rows.end(), {Value::of_blob(hash), Value::of_integer(number_of(table_id)), now, Value::of_blob(id)});
  table_.write(Operation::Insert, {rows, 4});
}

void KnownIds::forget(const std::string& table_id) {
  if (installed_) table_.erase(fmt::format("table_number = {}", number_of(table_id)));
}

}  // namespace syncline
