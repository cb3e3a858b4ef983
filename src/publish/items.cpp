#include "publish/items.h"

#include <array>
#include <bit>
#include <utility>

#include "data/row_codec.h"

namespace syncline {

void put_item(Buffer& out, const Item& item) {
  const auto blob = [](const Packed& packed) { return packed ? Value::of_blob(*packed) : Value(); };
  encode_row(out, {{Value::of_blob(item.key), blob(item.before), blob(item.after), Value::of_integer(item.time),
                    Value::of_integer(item.flags), item.note.empty() ? Value() : Value::of_text(item.note)}});
}

Item take_item(const char*& at) {
  std::array<Value, 6> cells;
  decode_row(at, cells);
  const auto packed = [](const Value& value) { return value.is_null() ? Packed() : value.bytes(); };
  return {cells[0].bytes(),
          packed(cells[1]),
          packed(cells[2]),
          cells[3].integer(),
          static_cast<unsigned>(cells[4].integer()),
          packed(cells[5]).value_or("")};
}

std::vector<Item> items_in(std::string_view bytes) {
  std::vector<Item> items;
  items.reserve(std::min<size_t>(bytes.size() / 64, 16'384));
  for (const char* at = bytes.begin(); at != bytes.end();) items.push_back(take_item(at));
  return items;
}

std::string_view pack(Row row, Arena& arena) {
  static thread_local Buffer bytes;
  bytes.clear();
  encode_row(bytes, row);
  return arena.keep(bytes.view());
}

std::string_view pack_cells(Row row, std::span<const size_t> cells, Arena& arena) {
  static thread_local Buffer bytes;
  bytes.clear();
  for (const size_t cell : cells) encode_row(bytes, row.subspan(cell, 1));
  return arena.keep(bytes.view());
}

std::string parent_key(const Table& table, const ForeignKey& key, Row row, Arena& arena) {
  std::vector<size_t> cells;
  cells.reserve(key.columns.size());
  for (const std::string& name : key.columns) cells.push_back(table.column(name) - table.columns.data());
  return std::string(pack_cells(row, cells, arena));
}

std::vector<Value> unpack(std::string_view bytes, size_t width) {
  std::vector<Value> row(width);
  const char* at = bytes.data();
  decode_row(at, row);
  return row;
}

bool is_same_value(const Value& a, const Value& b) {
  if (a.tag() != b.tag()) return false;
  if (a.has_bytes()) return a.bytes() == b.bytes();
  if (a.is_real()) return std::bit_cast<std::uint64_t>(a.real()) == std::bit_cast<std::uint64_t>(b.real());
  return a.is_null() || a.integer() == b.integer();
}

void ItemSpool::add(size_t part, const Item& item) {
  put_item(spool_.tail(part), item);
  spool_.added(part);
  ++counts_[part];
  ++total_;
}

void ItemSpool::chunks(size_t part, const Take& take, size_t most_items) {
  Buffer bytes;
  size_t count = 0;
  const auto deliver = [&] {
    if (std::exchange(count, 0) > 0) take(bytes.view(), items_in(bytes.view()));
    bytes.clear();
  };
  spool_.replay(part, [&](const char*& at) {
    const char* start = at;
    take_item(at);
    bytes.append({start, at});
    if (++count == most_items || bytes.size() >= chunk_bytes_) deliver();
  });
  deliver();
}

}  // namespace syncline
