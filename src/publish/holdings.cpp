#include "publish/holdings.h"

#include <fmt/core.h>

namespace syncline {
namespace {

std::vector<Value> rows_of(const Subscriber& subscriber, const std::vector<std::uint64_t>& hashes) {
  std::vector<Value> cells;
  for (const std::uint64_t hash : hashes)
    cells.insert(cells.end(),
                 {Value::of_integer(subscriber.number), Value::of_integer(static_cast<std::int64_t>(hash))});
  return cells;
}

}  // namespace

void Holdings::install(const std::vector<Table>& present) {
  if (!table_.is_in(present)) table_.create();
}

void Holdings::uninstall(const std::vector<Table>& present) {
  if (table_.is_in(present)) table_.drop();
}

void Holdings::add(const Subscriber& subscriber, std::vector<std::uint64_t> hashes) {
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  const std::vector<std::uint64_t> known = among(subscriber, hashes);
  std::erase_if(hashes, [&](std::uint64_t hash) { return std::ranges::binary_search(known, hash); });
  table_.write(Operation::Insert, {rows_of(subscriber, hashes), 2});
}

void Holdings::remove(const Subscriber& subscriber) {
  table_.erase(fmt::format("site_number = {}", subscriber.number));
}

std::vector<std::uint64_t> Holdings::among(const Subscriber& subscriber,
                                           const std::vector<std::uint64_t>& hashes) const {
  std::vector<std::uint64_t> found;
  table_.read_keys({rows_of(subscriber, hashes), 2},
                   [&](Row row) { found.push_back(static_cast<std::uint64_t>(row[1].integer())); });
  std::ranges::sort(found);
  return found;
}

}  // namespace syncline
