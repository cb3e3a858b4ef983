#include "drivers/script/crossing.h"

#include <fmt/core.h>

#include <cmath>

#include "base/error.h"
#include "base/strings.h"
#include "data/json_text.h"
#include "data/text_form.h"
#include "drivers/records/json_cells.h"

namespace syncline::script {
namespace {

namespace json = simdjson::ondemand;
using records::Cell;
using records::Form;
using records::or_malformed;

// As in the prelude.
enum class Tag : std::uint8_t { Integer, Real, Decimal, Moment, Json, Bytes };
constexpr std::array kForms = {Form::Number, Form::Real, Form::Decimal, Form::String, Form::Json, Form::String};

std::optional<Tag> tag_of(const Value& value, Kind kind) {
  constexpr std::int64_t kSafe = (std::int64_t{1} << 53U) - 1;
  if (value.tag() == Value::Tag::Blob) return Tag::Bytes;
  if (value.is_real()) return std::isfinite(value.real()) ? std::nullopt : std::optional(Tag::Real);
  switch (kind) {
    case Kind::Integer:
      return value.is_integer() && value.integer() >= -kSafe && value.integer() <= kSafe ? std::nullopt
                                                                                         : std::optional(Tag::Integer);
    case Kind::Decimal: return Tag::Decimal;
    case Kind::Json: return Tag::Json;
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz: return value.is_integer() ? std::optional(Tag::Moment) : std::nullopt;
    default: return std::nullopt;
  }
}

Cell cell_of(json::value value, json::document& document, Arena& arena) {
  if (!value.raw_json_token().starts_with('[')) {
    const Cell cell = records::json_cell(value, document, arena);
    if (cell.form() == Form::String) return {Form::Text, cell.text()};
    if (cell.form() == Form::Number && std::ranges::any_of(cell.text(), [](char c) { return c == '.' || c == 'e'; }))
      return {Form::Real, cell.text()};
    return cell.form() == Form::Null ? Cell() : cell;
  }
  std::array<Cell, 2> parts;
  size_t count = 0;
  for (auto part : or_malformed(value.get_array()))
    parts.at(count++) = records::json_cell(or_malformed(std::move(part)), document, arena);
  return {kForms.at(parts[0].text().at(0) - '0'), parts[1].text()};
}

}  // namespace

std::string rows_for_script(Rows rows, const std::vector<Column>& columns) {
  Buffer out;
  Buffer scratch;
  out.append('[');
  for (size_t row = 0; row < rows.size(); ++row) {
    out.append(row > 0 ? ",[" : "[");
    for (size_t cell = 0; cell < rows.width; ++cell) {
      const Value& value = rows[row][cell];
      const Type& type = columns[cell].type;
      Kind kind = type.kind == Kind::Geometry ? Kind::Bytes : type.kind;
      if (type.loose) kind = value.is_integer() ? Kind::Integer : Kind::Any;
      if (type.loose && value.is_text() && !is_utf8(value.bytes()))
        throw Error(ErrorKind::Failed, fmt::format("column {} has text that is not UTF-8", columns[cell].name));
      if (cell > 0) out.append(',');
      const std::optional<Tag> tag = value.is_null() ? std::nullopt : tag_of(value, kind);
      if (!tag) {
        append_json(out, value, kind, scratch);
        continue;
      }
      out.append(fmt::format("[{},", static_cast<int>(*tag)));
      append_json_string(out, text_form(value, kind, scratch));
      out.append(']');
    }
    out.append(']');
  }
  out.append(']');
  return std::string(out.view());
}

void add_rows_from_script(records::Records& records, std::vector<Batch::Remark> remarks, std::uint64_t first_number) {
  static thread_local json::parser parser;
  records.bytes.room(simdjson::SIMDJSON_PADDING);
  const std::string_view text = records.bytes.view();
  json::document document = parser.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
  auto remark = remarks.begin();
  for (json::array row : document.get_array()) {
    const size_t first = records.cells.size();
    const std::uint64_t number = first_number + records.entries.size();
    std::string flaw;
    for (json::value value : row) {
      try {
        records.cells.push_back(cell_of(value, document, records.arena));
      } catch (const records::Malformed& malformed) {
        records.cells.emplace_back();
        flaw = malformed.cause;
      }
    }
    const size_t count = records.cells.size() - first;
    if (count > records.names.size())
      flaw = fmt::format("it has {} values, and the table has {} columns", count, records.names.size());
    if (!flaw.empty()) {
      std::string shown;
      for (const Cell& cell : std::span(records.cells).subspan(first))
        shown.append(shown.empty() ? "" : ", ").append(cell.text());
      records.add_flaw(number, flaw, shown);
    }
    if (remark != remarks.end() && remark->row == records.entries.size()) {
      if (flaw.empty()) records.remarks.push_back(std::move(*remark));
      ++remark;
    }
    records.cells.resize(first + std::min(count, records.names.size()));
    records.end_record(number);
  }
}

size_t widest_row(const std::string& rows) {
  static thread_local json::parser parser;
  const simdjson::padded_string padded(rows);
  json::document document = parser.iterate(padded);
  size_t widest = 0;
  for (json::array row : document.get_array()) widest = std::max<size_t>(widest, row.count_elements());
  return widest;
}

}  // namespace syncline::script
