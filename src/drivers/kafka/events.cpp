#include "drivers/kafka/events.h"

#include <fmt/core.h>

#include <set>

#include "base/strings.h"
#include "data/text_form.h"
#include "drivers/kafka/values.h"
#include "drivers/records/inference.h"

namespace syncline::kafka {
namespace {

namespace json = simdjson::ondemand;
using records::Cell;
using records::Form;
using records::Malformed;
using records::or_malformed;

// What Debezium puts in place of a large value that an update has left alone, by the column's type.
bool is_unchanged(std::string_view text) {
  static const std::set<std::string, std::less<>> markers = [] {
    const std::string word = "__debezium_unavailable_value";
    std::string hex;
    append_hex(hex, word);
    std::set<std::string, std::less<>> all = {fmt::format(R"({{"{0}":"{0}"}})", word),
                                              R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])",
                                              json_text(std::vector<int>(word.begin(), word.end())), "[" + word + "]"};
    for (const std::string& one : {word, "\\x" + hex, std::string("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")})
      all.insert({one, json_text(Json::array({one}))});
    return all;
  }();
  return text.size() >= 28 && text.size() < 128 && markers.contains(text);
}

Form form_of(Kind kind) {
  switch (kind) {
    case Kind::Boolean: return Form::Boolean;
    case Kind::Integer: return Form::Number;
    case Kind::Float: return Form::Real;
    case Kind::Decimal: return Form::Decimal;
    case Kind::Text: return Form::Text;
    case Kind::Json: return Form::Json;
    default: return Form::String;
  }
}

std::string printable(std::string_view bytes) {
  if (is_utf8(bytes) && bytes.find('\0') == std::string_view::npos) return std::string(bytes);
  std::string hex = "\\x";
  append_hex(hex, bytes);
  return hex;
}

Cell cell_at(const std::vector<Cell>& cells, size_t place) { return place < cells.size() ? cells[place] : Cell(); }

}  // namespace

void Events::add(const Reader::Message& message, Briefing& briefing) {
  briefing_ = &briefing;
  if (!std::exchange(has_recalled_, true) && named_key_.empty() && !briefing.options().reload) {
    const Briefing::Recollection recalled = briefing.recall(table_);
    if (!recalled.columns.empty()) key_ = recalled.key;
  }
  const size_t known = members_.names().size();
  try {
    take(message);
  } catch (const Malformed& malformed) {
    members_.keep_first(known);
    facts_.resize(std::min(known, facts_.size()));
    spool_.add_flaw(fmt::format("{}, partition {}, offset {}: {}", message.place.topic, message.place.partition,
                                message.offset, malformed.cause),
                    printable(message.value.value_or(message.key.value_or(""))));
  }
}

void Events::take(const Reader::Message& message) {
  arena_.clear();
  key_cells_.clear();
  cells_.clear();
  const Unwrapper::Content value = message.value ? values_.open(*message.value) : Unwrapper::Content();
  if (value.is_new) {
    for (Facts& facts : facts_) facts.field = nullptr;
  }
  if (value.payload.empty() || value.payload == "null") {
    if (message.key) take_key(*message.key);
    const std::vector<size_t> named = records::key_cells(named_key_, table_, members_.names());
    const auto has_it = [this](size_t place) { return cell_at(key_cells_, place).form() > Form::Null; };
    // Under another key, only the delete before it can tell the row.
    if (!key_cells_.empty() && std::ranges::all_of(named, has_it)) spool_.add(message.offset, key_cells_, true);
    return;
  }
  const Envelope envelope(value.payload, envelope_reader_);
  has_had_envelope_ = has_had_envelope_ || envelope.operation != "m";
  if (envelope.operation == "t")
    throw Malformed{"the table was truncated, which has no place among the partitions' changes"};
  if (envelope.connector != connector_) {
    connector_ = envelope.connector;
    for (Facts& facts : facts_) facts.has_asked = false;
  }
  const bool deletes = envelope.operation == "d";
  if (!deletes &&
      (envelope.operation.size() > 1 || envelope.operation.find_first_of("cru") != 0 || envelope.after.empty()))
    throw Malformed{"it is no insert, update or delete of a row"};
  const Field* schema = value.schema == nullptr ? nullptr : value.schema->part("after");
  if (!deletes) read_row(envelope.after, schema, cells_);
  if (message.key) take_key(*message.key);
  take_change(envelope, schema, message.offset);
}

void Events::take_key(std::string_view key) {
  const Unwrapper::Content content = keys_.open(key);
  if (content.payload.empty() || content.payload == "null") return;
  json::document& document = row_reader_.open(content.payload);
  size_t known = 0;
  size_t count = 0;
  members_.read(or_malformed(document.get_object()), key_cells_, [&](size_t place, json::value value) {
    ++count;
    known += std::ranges::count(key_, members_.names()[place]);
    if (cell_at(cells_, place).form() > Form::Null) return cells_[place];
    const Field* field = content.schema == nullptr ? nullptr : content.schema->part(members_.names()[place]);
    if (field != nullptr) declare(place, *field);
    return read_cell(place, field, value, document);
  });
  if (!named_key_.empty() || (known == count && count == key_.size())) return;
  if (!key_.empty()) throw Malformed{"its key has other columns than the table's; name the right ones with --key"};
  for (auto member : or_malformed(row_reader_.open(content.payload).get_object()))
    key_.emplace_back(or_malformed(member.unescaped_key()));
}

void Events::take_change(const Envelope& envelope, const Field* schema, std::int64_t offset) {
  const bool deletes = envelope.operation == "d";
  std::vector<Cell> before;
  if (!named_key_.empty() && !envelope.before.empty()) read_row(envelope.before, schema, before);
  const std::vector<size_t> named = records::key_cells(named_key_, table_, members_.names());
  if ((deletes || envelope.operation == "u") && key_cells_.empty() && named.empty())
    throw Malformed{"it changes a row, but has no key; name the key's columns with --key"};
  if (deletes && named.empty()) {
    spool_.add(offset, key_cells_, true);
    return;
  }
  cells_.resize(members_.names().size());
  const bool may_have_markers = envelope.operation != "r" && connector_ != "syncline";
  for (size_t place = 0; place < cells_.size(); ++place) {
    if (cell_at(key_cells_, place).form() != Form::Absent) cells_[place] = key_cells_[place];
    if (may_have_markers && is_unchanged(cells_[place].text())) cells_[place] = {Form::Unchanged, ""};
  }
  if (!named.empty()) leave_old_key(named, std::move(before), deletes, offset);
  if (!deletes) spool_.add(offset, cells_, false);
}

// Under a key that is not the messages' own, an update may move a row.
void Events::leave_old_key(const std::vector<size_t>& key, std::vector<Cell> before, bool deletes,
                           std::int64_t offset) {
  before.resize(members_.names().size());
  for (const size_t place : key) {
    if (before[place].form() <= Form::Null) before[place] = cell_at(key_cells_, place);
  }
  const bool has_key = std::ranges::all_of(key, [&](size_t place) { return before[place].form() > Form::Null; });
  const auto is_same = [&](size_t place) { return before[place].text() == cells_[place].text(); };
  if (deletes && !has_key) throw Malformed{"it deletes a row, but lacks the columns that --key names"};
  if (deletes || (has_key && !std::ranges::all_of(key, is_same))) spool_.add(offset, before, true);
}

void Events::read_row(std::string_view text, const Field* schema, std::vector<Cell>& cells) {
  json::document& document = row_reader_.open(text);
  members_.read(or_malformed(document.get_object()), cells, [&](size_t place, json::value value) {
    return read_cell(place, schema == nullptr ? nullptr : &field_in(*schema, place), value, document);
  });
}

Events::Facts& Events::facts_of(size_t place) {
  if (place >= facts_.size()) facts_.resize(place + 1);
  return facts_[place];
}

const Field& Events::field_in(const Field& schema, size_t place) {
  Facts& facts = facts_of(place);
  if (facts.field != nullptr) return *facts.field;
  facts.field = schema.part(members_.names()[place]);
  if (facts.field == nullptr) throw Malformed{"it has a member that its schema lacks"};
  declare(place, *facts.field);
  return *facts.field;
}

void Events::declare(size_t place, const Field& field) {
  std::optional<Type>& type = facts_of(place).type;
  if (!type || type->native != field.type.native) type = type ? wider(*type, field.type) : field.type;
}

// Without a schema, only the type that a user has chosen can tell a date from a number.
const Field* Events::likely_field_of(size_t place, json::value value) {
  Facts& facts = facts_of(place);
  if (!std::exchange(facts.has_asked, true)) {
    const std::optional<Type> wanted = briefing_->wanted_type(table_, members_.names()[place]);
    facts.likely = wanted ? likely_field(*wanted, connector_) : std::nullopt;
    if (facts.likely) declare(place, *facts.likely);
  }
  if (!facts.likely) return nullptr;
  const std::string_view token = trimmed(value.raw_json_token());
  const Wire wire = facts.likely->wire;
  if (facts.likely->type.kind != Kind::Decimal) {
    const bool is_count = wire == Wire::Days || wire == Wire::Millis || wire == Wire::Micros;
    return is_count == token.starts_with('"') && wire != Wire::Shape ? nullptr : &*facts.likely;
  }
  static const Field variable{.wire = Wire::VariableDecimal, .type = Type::of(Kind::Decimal)};
  if (token.starts_with('{')) return &variable;
  if (!token.starts_with('"') || decimals_ == "string" || wire != Wire::Decimal) return nullptr;
  if (decimals_.empty() && token.find_first_not_of("\"-.0123456789") == std::string_view::npos)
    throw Malformed{"a decimal may be in base 64 or not; add decimals=precise or decimals=string to the address"};
  return &*facts.likely;
}

Cell Events::read_cell(size_t place, const Field* field, json::value value, json::document& document) {
  if (field == nullptr) field = likely_field_of(place, value);
  if (field == nullptr) {
    const Cell cell = records::json_cell(value, document, arena_);
    return {cell.form(), arena_.keep(cell.text())};
  }
  const Value read = read_value(*field, value, arena_);
  if (read.is_null()) return {Form::Null, ""};
  if (read.is_text()) return {form_of(field->type.kind), read.bytes()};
  const Kind kind = field->type.kind;
  return {form_of(kind), arena_.keep(text_form(read, kind == Kind::Geometry ? Kind::Bytes : kind, scratch_))};
}

void Events::turn_to(records::RecordSpool::SharedFile file) { spool_ = records::RecordSpool(std::move(file)); }

std::optional<records::Readable> Events::take_table(bool folds, Briefing& briefing, std::vector<std::string>& notes) {
  const std::vector<std::string>& names = members_.names();
  const Briefing::Recollection recalled = briefing.recall(table_);
  records::Outline outline{.name = table_, .key = key_.empty() ? recalled.key : key_, .is_incremental = !folds};
  // Another run may have seen later messages, so no column becomes narrower.
  for (const Column& column : recalled.columns) {
    const std::optional<Type> type = parse_topic_type(column.type.native);
    if (type && std::ranges::count(names, column.name) == 0) outline.declared[column.name] = *type;
  }
  for (size_t place = 0; place < facts_.size(); ++place) {
    const std::optional<Type>& type = facts_[place].type;
    const auto former = std::ranges::find(recalled.columns, names[place], &Column::name);
    const auto former_type = former == recalled.columns.end() ? std::nullopt : parse_topic_type(former->type.native);
    if (type) outline.declared[names[place]] = former_type ? wider(*former_type, *type) : *type;
  }
  records::RecordSpool spool = std::exchange(spool_, records::RecordSpool());
  if (folds) {
    const std::vector<size_t> named = records::key_cells(named_key_, table_, names);
    spool = spool.folded(named.empty() ? records::key_cells(key_, table_, names) : named,
                         briefing.options().memory_bytes / 2);
  }
  return records::infer_table(outline, std::move(spool).into_scan(table_.display() + ", offset ", names), briefing,
                              notes);
}

}  // namespace syncline::kafka
