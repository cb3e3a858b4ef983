#include "sync/unchanged.h"

#include <set>
#include <unordered_map>

#include "base/json.h"
#include "sync/key_mapper.h"
#include "sync/reading.h"

namespace syncline {
namespace {

Batch::Remark* remark_on(Batch& batch, size_t row) {
  const auto found = std::ranges::lower_bound(batch.remarks(), row, {}, &Batch::Remark::row);
  return found == batch.remarks().end() || found->row != row ? nullptr : &*found;
}

// The target has an older version of such a row than the one that the cells are unchanged from.
std::set<std::string> rejected_keys(TableTarget& table) {
  std::set<std::string> keys;
  if (table.state().digests.empty()) return keys;
  table.target().store().list_rejects([&](const Reject& reject) {
    if (reject.table == table.plan().target.name.display()) keys.insert(json_text(parse_json(reject.key)));
  });
  return keys;
}

}  // namespace

void inherit_unchanged(Batch& batch, size_t earlier, size_t row) {
  Batch::Remark* own = remark_on(batch, row);
  if (own == nullptr || own->unchanged.empty()) return;
  const Batch::Remark* former = remark_on(batch, earlier);
  if (former != nullptr && former->unchanged.empty() && (former->is_deleted || !former->cause.empty())) {
    own->unchanged.clear();
    return;
  }
  std::erase_if(own->unchanged, [&](size_t cell) {
    batch[row][cell] = batch[earlier][cell];
    return former == nullptr || std::ranges::count(former->unchanged, cell) == 0;
  });
  if (own->unchanged.empty()) own->cause.clear();
}

void fill_unchanged(const Context& context, TableTarget& table, const Mapping& mapping, Batch& batch) {
  if (std::ranges::all_of(batch.remarks(), &std::vector<size_t>::empty, &Batch::Remark::unchanged)) return;
  const std::vector<size_t>& cells = mapping.destination.key;
  const std::set<std::string> rejected = rejected_keys(table);
  KeyMapper mapper(table.plan(), mapping);
  std::unordered_map<std::uint64_t, Batch::Remark*> wanted;
  std::vector<Value> key(cells.size());
  Batch keys(cells.size());
  for (Batch::Remark& remark : batch.remarks()) {
    if (remark.unchanged.empty()) continue;
    std::ranges::transform(cells, key.begin(), [&](size_t cell) { return batch[remark.row][cell]; });
    const RowPrint print = mapper.map(key);
    if (!mapper.fits() || (!rejected.empty() && rejected.contains(json_text(parse_json(mapper.describe()))))) continue;
    wanted[print.identity.low] = &remark;
    keys.add_copy(mapper.key());
  }
  if (keys.empty()) return;
  read_target(context, table.target(), mapping.table, mapping, {.keys = keys.rows()},
              [&](const RowPrint& print, bool marked, Row row, Row /*handle*/) {
                const auto found = wanted.find(print.identity.low);
                if (marked || found == wanted.end()) return;
                Batch::Remark& remark = *found->second;
                for (const size_t cell : remark.unchanged) {
                  const Value& value = row[cell];
                  batch[remark.row][cell] =
                      value.has_bytes() ? Value::of_bytes(value.tag(), batch.arena().keep(value.bytes())) : value;
                }
                remark.cause.clear();
              });
}

}  // namespace syncline
