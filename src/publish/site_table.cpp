#include "publish/site_table.h"

#include <fmt/format.h>
#include <lz4.h>

#include "data/row_codec.h"

namespace syncline {
namespace {

// No packed row starts with it. The row's size and an LZ4 block follow.
constexpr char kSqueezed = '\xff';

// Scattered changes make a server log each page that they touch, so fewer pages are quicker.
std::string_view squeezed(std::string_view row, Buffer& out) {
  constexpr int kOverhead = 1 + sizeof(std::int32_t);
  const auto size = static_cast<std::int32_t>(std::min<size_t>(row.size(), LZ4_MAX_INPUT_SIZE + 1));
  if (size < 8 * kOverhead) return row;
  out.clear();
  out.append(kSqueezed);
  out.append_raw(size);
  char* room = out.room(size);
  const int made = LZ4_compress_default(row.data(), room, size, size - 2 * kOverhead);
  out.end_at(room + made);
  return made == 0 ? row : out.view();
}

std::string_view unsqueezed(std::string_view stored, Arena& arena) {
  if (!stored.starts_with(kSqueezed)) return arena.keep(stored);
  const char* at = stored.begin() + 1;
  const auto size = take_raw<std::int32_t>(at);
  char* row = arena.allocate(size);
  if (LZ4_decompress_safe(at, row, static_cast<int>(stored.end() - at), size) != size)
    throw Error(ErrorKind::Failed, "a row that the subscriber keeps as last agreed is damaged");
  return {row, static_cast<size_t>(size)};
}

}  // namespace

std::uint64_t settled_hash(std::string_view ours) { return hash_64(ours) | 1U; }

OwnTable SiteTable::agreed_table(Target& target, size_t number, bool has_integer_key) {
  return {target,
          fmt::format("agreed_{}", number),
          {{"id", has_integer_key ? Kind::Integer : Kind::Bytes},
           {"layout"},
           {"settled"},
           {"packed", Kind::Bytes},
           {"staged"},
           {"former", Kind::Bytes}}};
}

SiteTable::SiteTable(Target& target, size_t table_number, const SiteTableState& state, std::vector<Column> theirs,
                     const Table& ours)
    : number(table_number),
      live{.table = &ours, .checks_parents = state.loaded},
      sums(theirs.size()),
      theirs_(std::move(theirs)),
      has_integer_key_(state.has_integer_key),
      agreed_(agreed_table(target, table_number, state.has_integer_key)) {
  for (size_t i = 0; i < theirs_.size(); ++i) {
    const Column* column = ours.column(state.local_columns[i]);
    if (column == nullptr) {
      throw Error(ErrorKind::Transient,
                  fmt::format("{} has lost its column {}", ours.name.display(), state.local_columns[i]));
    }
    live.columns.push_back(*column);
    down_.emplace_back(theirs_[i].type, column->type);
    up_.emplace_back(column->type, theirs_[i].type);
  }
  for (const std::string& name : state.key)
    live.key.push_back(std::ranges::find(theirs_, name, &Column::name) - theirs_.begin());
  for (const Layout& layout : state.layouts) relayouts_.emplace_back(layout, theirs_);
}

std::string SiteTable::convert(std::vector<Conversion>& conversions, size_t cell, Value& value, Arena& arena) const {
  const char* cause = conversions[cell].apply(value, arena);
  if (cause == nullptr) return "";
  const Column& to = &conversions == &down_ ? live.columns[cell] : theirs_[cell];
  return fmt::format("column {} ({}): {}", to.name, to.type.native, cause);
}

std::string SiteTable::to_site(std::string_view row, std::vector<Value>& out, Arena& arena) {
  out = unpack(row, theirs_.size());
  for (size_t cell = 0; cell < out.size(); ++cell) {
    if (down_[cell].is_identity()) continue;
    if (std::string cause = convert(down_, cell, out[cell], arena); !cause.empty()) return cause;
  }
  return "";
}

std::string SiteTable::key_to_site(std::string_view key, std::vector<Value>& out, Arena& arena) {
  out = unpack(key, live.key.size());
  for (size_t i = 0; i < out.size(); ++i) {
    if (std::string cause = convert(down_, live.key[i], out[i], arena); !cause.empty()) return "key " + cause;
    if (out[i].is_null()) return "its key is NULL";
  }
  return "";
}

// A key that came back as other bytes would not find its row again.
std::string SiteTable::key_to_publisher(std::string_view& key, Arena& arena) {
  std::vector<Value> cells = unpack(key, live.key.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    const size_t cell = live.key[i];
    const Value ours = cells[i];
    if (ours.is_null()) return "its key is NULL";
    if (std::string cause = convert(up_, cell, cells[i], arena); !cause.empty()) return "key " + cause;
    Value back = cells[i];
    if (down_[cell].apply(back, arena) != nullptr || !is_same_value(back, ours))
      return fmt::format("the publisher would spell its key column {} otherwise", theirs_[cell].name);
  }
  key = pack(cells, arena);
  return "";
}

SiteTable::Seen SiteTable::see(const Packed& ours, const Agreed& agreed, Arena& arena) {
  if (!ours) return {};
  if (agreed.row && agreed.settled == settled_hash(*ours)) return {agreed.row};
  std::vector<Value> row = unpack(*ours, theirs_.size());
  const std::vector<Value> known = agreed.row ? unpack(*agreed.row, row.size()) : std::vector<Value>();
  Seen seen;
  for (size_t cell = 0; cell < row.size(); ++cell) {
    const auto comes_back = [&](Value value, const Value& as) {
      return down_[cell].apply(value, arena) == nullptr && is_same_value(value, as);
    };
    const Column& column = live.columns[cell];
    // The default of a new column is no edit.
    const bool by_default =
        !relayouts_[agreed.layout].has(cell) && column.has_default() && column.fallback.form != Default::Form::Literal;
    if (!known.empty() && (column.generated || by_default || comes_back(known[cell], row[cell]))) {
      row[cell] = known[cell];
      continue;
    }
    const Value written = row[cell];
    seen.unfit = convert(up_, cell, row[cell], arena);
    if (!seen.unfit.empty()) return seen;
    seen.is_respelled = seen.is_respelled || !comes_back(row[cell], written);
  }
  seen.row = pack(row, arena);
  return seen;
}

Value SiteTable::id_of(std::string_view key, Arena& arena) const {
  if (has_integer_key_) {
    Value id;
    const char* at = key.data();
    decode_row(at, {&id, 1});
    return id.is_integer() ? id : Value();
  }
  const Hash128 hash = hash_128(key);
  return Value::of_blob(arena.keep({reinterpret_cast<const char*>(&hash), sizeof hash}));
}

Agreed SiteTable::decode_agreed(Row stored, Arena& arena) {
  const auto layout = static_cast<size_t>(stored[1].integer());
  const auto row = [&](const Value& value) {
    return value.is_null() ? Packed() : relayouts_.at(layout).apply(unsqueezed(value.bytes(), arena), arena);
  };
  return {.is_stored = true,
          .row = row(stored[3]),
          .settled = static_cast<std::uint64_t>(stored[2].integer()),
          .staged = stored[4].integer(),
          .former = row(stored[5]),
          .layout = layout};
}

std::vector<Agreed> SiteTable::read_agreed(std::span<const Item> items, Arena& arena, Source* through) {
  std::vector<Agreed> agreed(items.size(), {.layout = relayouts_.size() - 1});
  std::vector<Value> ids;
  std::unordered_map<std::string_view, size_t> places(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const Value id = id_of(items[i].key, arena);
    if (id.is_null() || items[i].has(Item::kUnfit)) continue;
    ids.push_back(id);
    places[pack({&id, 1}, arena)] = i;
  }
  Buffer id;
  const auto take = [&](Row stored) {
    id.clear();
    encode_row(id, stored.first(1));
    agreed[places.at(id.view())] = decode_agreed(stored, arena);
  };
  const Table& table = agreed_.table();
  if (through == nullptr || ids.empty()) {
    agreed_.read_keys({ids, 1}, take);
  } else {
    through->read({.table = &table, .columns = table.columns, .key_columns = {table.columns[0]}, .keys = {ids, 1}},
                  [&](Batch& batch) {
                    for (size_t i = 0; i < batch.size(); ++i) take(batch[i]);
                  });
  }
  return agreed;
}

void SiteTable::agree(std::string_view key, const Agreed& before, const Agreed& now) {
  const size_t layout = relayouts_.size() - 1;
  const bool is_needed = now.row || now.staged != 0;
  if (before.is_stored == is_needed &&
      (!is_needed || std::tie(before.row, before.settled, before.staged, before.layout) ==
                         std::tie(now.row, now.settled, now.staged, layout)))
    return;
  growth_ += (now.row ? 1 : 0) - (before.row ? 1 : 0);
  const Value id = id_of(key, erases_.arena());
  if (!is_needed) {
    erases_.add_copy({&id, 1});
    return;
  }
  const auto rare = [](std::int64_t count) {
    return count == 0 ? Value() : Value::of_integer(count);
  };  // NULL is smaller
  (before.is_stored ? updates_ : inserts_)
      .add_copy(
          {{id, rare(static_cast<std::int64_t>(layout)), Value::of_integer(static_cast<std::int64_t>(now.settled)),
            now.row ? Value::of_blob(squeezed(*now.row, scratch_)) : Value(), rare(now.staged),
            now.former ? Value::of_blob(*now.former) : Value()}});
}

std::int64_t SiteTable::flush_agreed() {
  const Batch erases = std::exchange(erases_, Batch(1));
  const Batch updates = std::exchange(updates_, Batch(6));
  const Batch inserts = std::exchange(inserts_, Batch(6));
  const std::int64_t growth = std::exchange(growth_, 0);
  agreed_.write(Operation::Erase, erases.rows());
  agreed_.write(Operation::Update, updates.rows());
  agreed_.write(Operation::Insert, inserts.rows());
  return growth;
}

}  // namespace syncline
