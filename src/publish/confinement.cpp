#include "publish/confinement.h"

#include "base/strings.h"
#include "data/decimal.h"
#include "data/row_codec.h"

namespace syncline {
namespace {

void expect(bool holds) {
  if (!holds) throw Error(ErrorKind::Failed, "the site sent a malformed row");
}

bool has_only(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// The drivers rely on these forms when they spell a value for their engine.
bool has_form_of(const Value& value, const Type& type) {
  if (value.is_null() || type.loose) return true;
  const std::string_view text = value.is_text() ? value.bytes() : "";
  switch (type.kind) {
    case Kind::Boolean:
    case Kind::Integer:
      if (value.is_text()) return type.unsigned_64 && parse_number<std::uint64_t>(text);
      return value.is_integer() && value.integer() >= type.min && value.integer() <= type.max;
    case Kind::Float: return value.is_real();
    case Kind::Decimal: return value.is_text() && (Decimal::parse(text) || Decimal::is_special(text));
    case Kind::Bytes:
    case Kind::Geometry: return value.tag() == Value::Tag::Blob;
    case Kind::Time:
    case Kind::Duration: return value.is_integer();
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz:
      return value.is_text() ? type.odd_dates && has_only(text, "0123456789-:. ") : value.is_integer();
    case Kind::Uuid:
      return text.size() == 36 && has_only(text, "0123456789abcdef-") && std::ranges::count(text, '-') == 4;
    case Kind::Bits: return value.is_text() && has_only(text, "01");
    case Kind::Interval: return value.is_text() && has_only(text, "0123456789-.PYMDTHSinfty");
    default: return value.is_text() || (type.lossy_text && value.tag() == Value::Tag::Blob);
  }
}

std::vector<Value> checked_row(std::string_view bytes, const std::vector<Column>& columns, bool checks_forms) {
  expect(!bytes.empty() && size_of_row(bytes, columns.size()) == bytes.size());
  std::vector<Value> row = unpack(bytes, columns.size());
  for (size_t i = 0; checks_forms && i < row.size(); ++i) expect(has_form_of(row[i], columns[i].type));
  return row;
}

}  // namespace

void check_items(std::string_view bytes) {
  std::array<Value, 6> cells;
  for (const char* at = bytes.begin(); at != bytes.end();) {
    expect(size_of_row({at, bytes.end()}, cells.size()) > 0);
    decode_row(at, cells);
    expect(cells[0].has_bytes() && cells[3].is_integer() && cells[4].is_integer());
    for (const size_t cell : {1, 2, 5}) expect(cells.at(cell).is_null() || cells.at(cell).has_bytes());
  }
}

void check_item(const Shared& table, const Item& item) {
  // An unfit row is only described, and its key may be what does not fit.
  const bool is_unfit = item.has(Item::kUnfit) && !item.has(Item::kRefused);
  checked_row(item.key, table.live.key_columns(), !is_unfit);
  if (item.before) checked_row(*item.before, table.live.columns, true);
  if (!item.after) return;
  Arena arena;
  const std::vector<Value> row = checked_row(*item.after, table.live.columns, !is_unfit);
  expect(is_unfit || pack_cells(row, table.live.key, arena) == item.key);
}

std::set<std::string, std::less<>> within_filter(Target& target, const Shared& table, std::span<const Item> items) {
  const std::vector<Column> columns = table.live.key_columns();
  std::vector<Value> keys;
  for (const Item& item : items) std::ranges::copy(unpack(item.key, columns.size()), std::back_inserter(keys));
  std::set<std::string, std::less<>> found;
  target.read({.table = table.live.table,
               .columns = columns,
               .key_columns = columns,
               .keys = {keys, columns.size()},
               .filter = table.filter,
               .locks = true},
              [&](Batch& batch) {
                for (size_t row = 0; row < batch.size(); ++row) found.emplace(pack(batch[row], batch.arena()));
              });
  return found;
}

}  // namespace syncline
