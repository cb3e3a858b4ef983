#include "sync/renames.h"

#include <set>

#include "data/conversion.h"
#include "data/row_codec.h"

namespace syncline {
namespace {

// The smallest hashes of a column's rows. Two sides pick the same rows without knowing of each other.
class Sample {
 public:
  void add(Row key, const Value& value) {
    if (value.is_null()) return;
    bytes_.clear();
    encode_row(bytes_, {&value, 1});
    if (values_.size() < kVaried) values_.insert(hash_64(bytes_.view()));
    encode_row(bytes_, key);
    const std::uint64_t hash = hash_64(bytes_.view());
    if (hashes_.size() == kSize && hash > *hashes_.rbegin()) return;
    hashes_.insert(hash);
    if (hashes_.size() > kSize) hashes_.erase(std::prev(hashes_.end()));
  }

  [[nodiscard]] bool empty() const { return hashes_.empty(); }

  // A column with few values, such as a flag, agrees with another by chance. Then nearly all rows must, and each value
  // must be there.
  [[nodiscard]] double likeness_to(const Sample& other) const {
    const double share = share_in(other);
    const bool by_chance = values_.size() < kVaried && values_.size() < hashes_.size();
    return by_chance && (share < 0.95 || !std::ranges::includes(other.values_, values_)) ? 0 : share;
  }

 private:
  // Of this one's rows, or of the other's if that has fewer: since the last run, rows may have come or gone.
  [[nodiscard]] double share_in(const Sample& other) const {
    const auto reach = [](const Sample& s) { return s.hashes_.size() < kSize ? UINT64_MAX : *s.hashes_.rbegin(); };
    const auto below = [limit = std::min(reach(*this), reach(other))](std::uint64_t hash) { return hash <= limit; };
    const auto fewest = std::min(std::ranges::count_if(hashes_, below), std::ranges::count_if(other.hashes_, below));
    const auto common =
        std::ranges::count_if(hashes_, [&](std::uint64_t hash) { return other.hashes_.contains(hash); });
    return fewest == 0 ? 0 : static_cast<double>(common) / static_cast<double>(fewest);
  }

  static constexpr size_t kSize = 512;
  static constexpr size_t kVaried = 16;

  std::set<std::uint64_t> hashes_;
  std::set<std::uint64_t> values_;  // the first kVaried
  Buffer bytes_;
};

struct Pair {
  size_t gone;
  size_t added;
  Conversion conversion;
  Sample sample;
  double share = 0;
};

Column readable(Column column, const Type& as) {
  if (column.type.kind == Kind::Array && as.kind != Kind::Array) column.type.kind = Kind::Json;
  return column;
}

std::map<std::string, std::string> best_matches(const TablePlan& plan, std::vector<Pair>& pairs,
                                                const std::vector<Sample>& samples,
                                                const std::vector<const ColumnRecord*>& olds,
                                                const std::vector<std::string>& added) {
  for (Pair& pair : pairs) {
    // Two columns without a value are the same if they stand in the same place.
    const bool same_place = plan.record.column(olds[pair.gone]->source) - plan.record.columns.data() ==
                            plan.source.column(added[pair.added]) - plan.source.columns.data();
    const bool both_empty = samples[pair.gone].empty() && pair.sample.empty();
    pair.share = (both_empty ? 0.5 : samples[pair.gone].likeness_to(pair.sample)) + (same_place ? 0.01 : 0);
  }
  std::ranges::sort(pairs, std::greater(), &Pair::share);
  std::map<std::string, std::string> renames;
  std::set<size_t> taken;
  for (const Pair& pair : pairs) {
    if (pair.share <= 0.5 || renames.contains(olds[pair.gone]->source) || !taken.insert(pair.added).second) continue;
    renames[olds[pair.gone]->source] = added[pair.added];
  }
  return renames;
}

}  // namespace

std::map<std::string, std::string> find_renames(Source& source, Target& target, const TablePlan& plan,
                                                const std::vector<ColumnRecord>& gone,
                                                const std::vector<std::string>& added) {
  if (!plan.existing) return {};
  const Table& table = *plan.existing;
  ReadRequest theirs{.table = &plan.source, .filter = plan.options.where};
  ReadRequest ours{.table = &table};
  std::vector<Conversion> key_conversions;
  for (const std::string& name : plan.record.key) {
    const Column* from = plan.source.column(name);
    const Column* to = table.column(plan.record.column(name)->target);
    if (from == nullptr || to == nullptr || !plan.mask_of(name).empty()) continue;
    theirs.columns.push_back(readable(*from, to->type));
    ours.columns.push_back(*to);
    key_conversions.emplace_back(theirs.columns.back().type, to->type);
  }
  const size_t key_size = key_conversions.size();
  std::vector<const ColumnRecord*> olds;
  for (const ColumnRecord& old : gone) {
    if (table.column(old.target) == nullptr) continue;
    olds.push_back(&old);
    ours.columns.push_back(*table.column(old.target));
  }
  if (olds.empty()) return {};
  std::vector<Pair> pairs;
  for (size_t a = 0; a < added.size(); ++a) {
    const bool arrays_stay = table.columns[0].type.engine == plan.source.columns[0].type.engine;
    theirs.columns.push_back(readable(*plan.source.column(added[a]), Type::of(arrays_stay ? Kind::Array : Kind::Text)));
    for (size_t g = 0; g < olds.size(); ++g)
      pairs.push_back({g, a, Conversion(theirs.columns.back().type, ours.columns[key_size + g].type)});
  }

  std::vector<Sample> samples(olds.size());
  target.read(ours, [&](Batch& batch) {
    for (size_t row = 0; row < batch.size(); ++row) {
      for (size_t g = 0; g < olds.size(); ++g) samples[g].add(batch[row].first(key_size), batch[row][key_size + g]);
    }
  });
  source.read(theirs, [&](Batch& batch) {
    for (size_t row = 0; row < batch.size(); ++row) {
      for (size_t k = 0; k < key_size; ++k) key_conversions[k].apply(batch[row][k], batch.arena());
      for (Pair& pair : pairs) {
        Value value = batch[row][key_size + pair.added];
        pair.conversion.apply(value, batch.arena());
        pair.sample.add(batch[row].first(key_size), value);
      }
    }
  });

  return best_matches(plan, pairs, samples, olds, added);
}

}  // namespace syncline
