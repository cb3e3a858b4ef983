#include "adapter/structure.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "connector/target.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "data/type_names.h"
#include "drivers/records/records.h"

namespace syncline::adapter {
namespace {

Structure read_structure(const Json& json) {
  Structure structure{.name = json.at("name"), .assigns_ids = json.value("assignsIds", false)};
  const auto expect = [&](bool holds, const std::string& what) {
    if (!holds) throw Error(ErrorKind::Usage, fmt::format("structure '{}' {}", structure.name, what));
  };
  expect(!structure.name.empty() && !structure.name.starts_with(kOwnPrefix), "needs another name");
  expect(json.at("fields").is_array() && json.at("fields").size() <= records::kMostColumns,
         "needs a list of up to 2,000 fields");
  for (const Json& field : json.at("fields")) {
    const std::string name = field.at("name");
    const std::string type = field.value("type", "");
    expect(!name.empty() && std::ranges::count(structure.fields, name, &Structure::Field::name) == 0,
           "has a blank or repeated field");
    structure.fields.push_back(
        {name, parse_plain_type(type), field.value("references", ""), field.value("readOnly", false)});
    expect(type.empty() || structure.fields.back().type, "has a field of the unknown type " + type);
  }
  const auto place_of = [&](const std::string& name) {
    const auto found = std::ranges::find(structure.fields, name, &Structure::Field::name);
    expect(found != structure.fields.end(), "has no field " + name);
    return found - structure.fields.begin();
  };
  structure.id = place_of(json.at("idField"));
  std::optional<Type>& id_type = structure.fields[structure.id].type;
  const Kind kind = id_type ? id_type->kind : id_type.emplace(plain_type(Type::of(Kind::Text))).kind;
  expect(kind == Kind::Integer || kind == Kind::Text || kind == Kind::Uuid,
         "needs an id of type integer, text or uuid");
  structure.has_text_ids = kind != Kind::Integer;
  if (const Json modified = json.value("modifiedField", Json()); !modified.is_null()) {
    const size_t place = place_of(modified);
    structure.modified = place;
    structure.fields[place].type = plain_type(Type::of(Kind::TimestampTz));
    structure.fields[place].is_read_only = true;
  }
  return structure;
}

}  // namespace

std::vector<Structure> Structure::list(const Json& structures) {
  if (!structures.is_array()) throw Error(ErrorKind::Usage, "it is no list");
  std::vector<Structure> all;
  for (const Json& json : structures) {
    all.push_back(read_structure(json));
    if (std::ranges::count(all, all.back().name, &Structure::name) > 1)
      throw Error(ErrorKind::Usage, "it has two structures " + all.back().name);
  }
  return all;
}

std::string Structure::id_in(const Json& value) const {
  std::string text = id_text(value);
  if (!has_text_ids && std::to_string(parse_number<std::int64_t>(text).value_or(0)) != text)
    throw Error(ErrorKind::Usage, fmt::format("an id of {} is no integer", name));
  return text;
}

Json Structure::json_of(const std::string& record_id) const {
  const std::optional<std::int64_t> number = has_text_ids ? std::nullopt : parse_number<std::int64_t>(record_id);
  return number ? Json(*number) : Json(record_id);
}

std::vector<std::string> Structure::field_names() const {
  std::vector<std::string> names;
  std::ranges::transform(fields, std::back_inserter(names), &Field::name);
  return names;
}

std::uint64_t Structure::layout() const {
  std::string text = fmt::format("{} {}", id, modified.value_or(SIZE_MAX));
  for (const Field& field : fields) text += '\0' + field.name + '\0' + (field.type ? field.type->native : "");
  return hash_64(text);
}

std::string id_text(const Json& value) {
  if (value.is_string()) return value;
  if (!value.is_number_integer())
    throw Error(ErrorKind::Usage, "an id is a string, or a whole number of up to 64 bits");
  return json_text(value);
}

// Microseconds are as fine as it gets, and no time here needs more.
std::int64_t time_in(const Json& value) {
  std::string text = value.is_string() ? value.get<std::string>() : "";
  if (const size_t point = text.find('.'); point != std::string::npos) {
    const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
    if (end > point + 7) text.erase(point + 7, end - point - 7);
  }
  const std::optional<std::int64_t> time = temporal::parse_timestamp(text, true);
  if (!time || std::abs(*time / temporal::kMicrosPerDay) > 3'000'000)
    throw Error(ErrorKind::Usage, "a time is written as 2030-01-31T18:00:00Z, with its zone");
  return *time;
}

std::string iso_time(std::int64_t time) {
  Buffer scratch;
  std::string text(text_form(Value::of_integer(time), Kind::Timestamp, scratch));
  text[text.find(' ')] = 'T';
  if (text.find('.') == std::string::npos) text += '.';
  text.resize(text.find('.') + 7, '0');  // so that such times sort as text
  return text + 'Z';
}

}  // namespace syncline::adapter
