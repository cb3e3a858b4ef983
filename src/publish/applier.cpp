#include "publish/applier.h"

#include <fmt/format.h>

#include <numeric>
#include <ranges>
#include <unordered_set>

namespace syncline {
namespace {

// Empty unless the table carries them all.
std::vector<size_t> cells_of(const LiveTable& table, const std::vector<std::string>& names) {
  std::vector<size_t> cells;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(table.columns, name, &Column::name);
    if (found == table.columns.end()) return {};
    cells.push_back(found - table.columns.begin());
  }
  return cells;
}

// Asks one end of a foreign key for the rows that have the other end's values.
class Probe {
 public:
  Probe(Target& target, const LiveTable& ours, const std::vector<std::string>& our_columns, const Table& other,
        const std::vector<std::string>& other_columns)
      : target_(target), cells_(cells_of(ours, our_columns)), request_{.table = &other} {
    for (size_t i = 0; i < cells_.size(); ++i) {
      request_.columns.push_back(*other.column(other_columns[i]));
      request_.key_columns.emplace_back(ours.columns[cells_[i]]).name = other_columns[i];
    }
  }

  // The steps that have all these values.
  [[nodiscard]] std::vector<Applier::Step*> among(std::span<Applier::Step> steps, bool deletes) const {
    std::vector<Applier::Step*> chosen;
    for (Applier::Step& step : steps) {
      if (cells_.empty() || !step.change || !step.failure.empty() || (step.change == Change::Delete) != deletes)
        continue;
      if (std::ranges::none_of(cells_, [&](size_t cell) { return step.row[cell].is_null(); })) chosen.push_back(&step);
    }
    return chosen;
  }

  // Gives the number of rows, and adds their values to `found`.
  size_t look(std::span<Applier::Step* const> steps) {
    std::vector<Value> keys;
    for (const Applier::Step* step : steps) {
      for (const size_t cell : cells_) keys.push_back(step->row[cell]);
    }
    size_t rows = 0;
    if (keys.empty()) return rows;
    request_.keys = {keys, cells_.size()};
    target_.read(request_, [&](Batch& batch) {
      rows += batch.size();
      for (size_t i = 0; i < batch.size() && found_.size() < 4 * steps.size(); ++i)
        found_.insert(pack(batch[i], arena_));
    });
    return rows;
  }

  bool has_found(const Applier::Step& step) { return found_.contains(pack_cells(step.row, cells_, arena_)); }
  bool refers_to_itself(const Applier::Step& step, std::span<const size_t> other_cells) {
    return !other_cells.empty() && pack_cells(step.row, cells_, arena_) == pack_cells(step.row, other_cells, arena_);
  }

 private:
  Target& target_;
  std::vector<size_t> cells_;
  ReadRequest request_;
  Arena arena_;
  std::unordered_set<std::string_view> found_;
};

}  // namespace

std::vector<Column> LiveTable::key_columns() const {
  std::vector<Column> part;
  part.reserve(key.size());
  for (const size_t cell : key) part.push_back(columns[cell]);
  return part;
}

LockedRows::LockedRows(Target& target, const LiveTable& table, Rows keys) {
  if (keys.size() == 0) return;
  rows_.reserve(keys.size());
  target.read(
      {.table = table.table, .columns = table.columns, .key_columns = table.key_columns(), .keys = keys, .locks = true},
      [&](Batch& batch) {
        for (size_t i = 0; i < batch.size(); ++i)
          rows_[pack_cells(batch[i], table.key, arena_)] = pack(batch[i], arena_);
      });
}

Packed LockedRows::find(std::string_view packed_key) const {
  const auto found = rows_.find(packed_key);
  return found == rows_.end() ? Packed() : found->second;
}

Applier::Applier(Target& target, const std::vector<Table>& catalogue, std::vector<const LiveTable*> tables,
                 size_t memory_bytes)
    : target_(target),
      catalogue_(catalogue),
      tables_(std::move(tables)),
      memory_bytes_(memory_bytes),
      items_(2 * tables_.size(), memory_bytes / 2) {
  for (const Table& table : catalogue) {
    for (const ForeignKey& key : table.foreign_keys) references_.push_back({table.name, key});
  }
}

void Applier::overlook(const TableName& child) {
  if (!target_.references().enforced())
    std::erase_if(references_, [&](const Reference& reference) { return reference.child == child; });
}

const Table* Applier::find(const TableName& name) const {
  const auto found = std::ranges::find(catalogue_, name, &Table::name);
  return found == catalogue_.end() ? nullptr : &*found;
}

Counts Applier::run(Client& client) {
  std::map<TableName, size_t> depth;
  for (int round = 0; round < 16; ++round) {  // a cycle would go on for ever
    for (const Reference& reference : references_) {
      if (reference.child != reference.key.parent)
        depth[reference.child] = std::max(depth[reference.child], depth[reference.key.parent] + 1);
    }
  }
  std::vector<size_t> order(tables_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t table) { return std::pair(depth[tables_[table]->table->name], table); });

  // What fails may succeed after the others, so it is tried for as long as some do.
  for (bool last = false; items_.total() > 0;) {
    ItemSpool later(2 * tables_.size(), memory_bytes_ / 4);
    const std::uint64_t written = counts_.written();
    const auto take = [&](size_t table, size_t part) {
      items_.chunks(part, [&](std::string_view /*bytes*/, std::span<const Item> items) {
        apply(table, items, client, last ? nullptr : &later);
      });
    };
    for (const size_t table : order) take(table, 2 * table);
    for (size_t i = order.size(); i-- > 0;) take(order[i], 2 * order[i] + 1);
    last = counts_.written() == written;
    items_ = std::move(later);
  }
  return std::exchange(counts_, {});
}

void Applier::apply(size_t index, std::span<const Item> items, Client& client, ItemSpool* later) {
  const LiveTable& table = *tables_[index];
  std::vector<Step> steps(items.size());
  Arena arena;
  client.decide(index, items, steps, arena);
  for (const Reference& reference : references_) {
    if (reference.key.parent == table.table->name) check_children(table, reference, steps);
    if (reference.key.parent == table.table->name && !target_.references().enforced())
      check_referred_values(table, reference, steps);
    if (reference.child == table.table->name && table.checks_parents && !target_.references().enforced())
      check_parents(table, reference, steps);
  }
  write(table, steps);
  for (size_t i = 0; later != nullptr && i < items.size(); ++i) {
    steps[i].is_postponed = steps[i].change && !steps[i].failure.empty();
    if (steps[i].is_postponed) later->add(2 * index + (items[i].after ? 0 : 1), items[i]);
  }
  client.record(index, items, steps);
}

void Applier::check_children(const LiveTable& table, const Reference& reference, std::span<Step> steps) {
  Probe probe(target_, table, reference.key.parent_columns, *find(reference.child), reference.key.columns);
  const std::vector<Step*> deletes = probe.among(steps, true);
  if (probe.look(deletes) == 0) return;
  const std::vector<size_t> own =
      reference.child == reference.key.parent ? cells_of(table, reference.key.columns) : std::vector<size_t>();
  for (Step* const& step : deletes) {
    if (probe.look({&step, 1}) > (probe.refers_to_itself(*step, own) ? 1U : 0U))
      step->failure = fmt::format("rows of {} refer to it", reference.child.display());
  }
}

// The engine will neither cascade nor refuse. Children that come with this change are checked against it later.
void Applier::check_referred_values(const LiveTable& table, const Reference& reference, std::span<Step> steps) {
  const std::vector<size_t> cells = cells_of(table, reference.key.parent_columns);
  const auto is_child = [&](const LiveTable* each) { return each->table->name == reference.child; };
  if (cells.empty() || cells == table.key || std::ranges::any_of(tables_, is_child)) return;
  Probe probe(target_, table, reference.key.parent_columns, *find(reference.child), reference.key.columns);
  const auto updates = [](const Step& step) { return step.change == Change::Update && step.failure.empty(); };
  std::vector<Value> keys;
  for (const Step& step : steps | std::views::filter(updates)) {
    for (const size_t cell : table.key) keys.push_back(step.row[cell]);
  }
  const LockedRows present(target_, table, {keys, table.key.size()});
  Arena arena;
  for (Step& step : steps | std::views::filter(updates)) {
    const Packed former = present.find(pack_cells(step.row, table.key, arena));
    if (!former) continue;
    Step leaving{.change = Change::Delete, .row = unpack(*former, table.columns.size())};
    if (pack_cells(leaving.row, cells, arena) != pack_cells(step.row, cells, arena) &&
        probe.look(probe.among({&leaving, 1}, true)) > 0)
      step.failure = fmt::format("rows of {} refer to its present values", reference.child.display());
  }
}

void Applier::check_parents(const LiveTable& table, const Reference& reference, std::span<Step> steps) {
  const Table* parent = find(reference.key.parent);
  if (parent == nullptr) return;
  Probe probe(target_, table, reference.key.columns, *parent, reference.key.parent_columns);
  const std::vector<Step*> writes = probe.among(steps, false);
  probe.look(writes);
  const std::vector<size_t> own =
      parent == table.table ? cells_of(table, reference.key.parent_columns) : std::vector<size_t>();
  for (Step* const& step : writes) {
    if (probe.has_found(*step) || probe.refers_to_itself(*step, own) || probe.look({&step, 1}) > 0) continue;
    step->failure = fmt::format("({}) refers to a row that {} does not have", fmt::join(reference.key.columns, ", "),
                                reference.key.parent.display());
  }
}

void Applier::write(const LiveTable& table, std::span<Step> steps) {
  ChangeWriter::Settings settings{
      .destination = {.table = table.table}, .batch_bytes = SIZE_MAX / 8, .checks_children = true};
  std::vector<size_t> cells;
  for (size_t cell = 0; cell < table.columns.size(); ++cell) {
    if (table.columns[cell].generated) continue;
    cells.push_back(cell);
    settings.destination.columns.push_back(table.columns[cell]);
  }
  for (const size_t cell : table.key)
    settings.destination.key.push_back(std::ranges::find(cells, cell) - cells.begin());

  // Only rows that swap unique values leave and come back, and their children must not notice.
  std::vector<Reference> children;
  std::ranges::copy_if(references_, std::back_inserter(children),
                       [&](const Reference& reference) { return reference.key.parent == table.table->name; });
  bool suspended = false;
  settings.ties = {.suspend =
                       [&] {
                         if (!std::exchange(suspended, true)) target_.references().suspend(children);
                         return false;
                       },
                   .is_parent = !children.empty(),
                   .is_strict = true};
  ChangeWriter writer(target_, std::move(settings),
                      [&](std::int64_t step, const Reject& reject) { steps[step].failure = reject.cause; });
  std::vector<Value> row;
  for (const Step& step : steps) {
    if (!step.change || !step.failure.empty()) continue;
    row.clear();
    for (const size_t cell : step.change == Change::Delete ? table.key : cells) row.push_back(step.row[cell]);
    writer.add(*step.change, row, &step - steps.data());
  }
  Counts counts = writer.flush();
  if (suspended) target_.references().resume();
  counts.rejected = counts.refused = 0;
  counts_ += counts;
}

}  // namespace syncline
