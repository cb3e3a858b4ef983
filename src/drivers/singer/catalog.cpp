#include "drivers/singer/catalog.h"

#include <set>

#include "base/strings.h"
#include "data/type_names.h"

namespace syncline::singer {
namespace {

// Each is a type, or for a string its format if it has one.
// NOLINTNEXTLINE(misc-no-recursion): parse_json limits the depth
void collect_types(const Json& property, std::set<std::string>& types) {
  if (!property.is_object()) return;
  for (const char* choices : {"anyOf", "oneOf"}) {
    for (const Json& choice : property.value(choices, Json::array())) collect_types(choice, types);
  }
  for (const Json& type : property.value("type", Json::array())) {
    if (type != "null") types.insert(type == "string" ? property.value("format", "string") : type.get<std::string>());
  }
}

std::optional<Type> type_of(const Json& property) {
  static const std::map<std::string_view, Kind> kinds = {{"boolean", Kind::Boolean},
                                                         {"integer", Kind::Integer},
                                                         {"number", Kind::Decimal},
                                                         {"singer.decimal", Kind::Decimal},
                                                         {"date-time", Kind::TimestampTz},
                                                         {"date", Kind::Date},
                                                         {"time", Kind::Time},
                                                         {"uuid", Kind::Uuid},
                                                         {"object", Kind::Json},
                                                         {"array", Kind::Json}};
  std::set<std::string> types;
  collect_types(property, types);
  if (types.contains("object") || types.contains("array")) types = {"object"};
  if (types.contains("number")) types.erase("integer");
  if (types.contains("date-time")) types.erase("string");
  if (types.empty()) return std::nullopt;
  return plain_type(
      Type::of(types.size() == 1 && kinds.contains(*types.begin()) ? kinds.at(*types.begin()) : Kind::Text));
}

Json& root_metadata(Json& stream) {
  Json& entries = stream["metadata"];
  for (Json& entry : entries) {
    if (entry.at("breadcrumb").empty()) return entry["metadata"];
  }
  entries.push_back({{"breadcrumb", Json::array()}, {"metadata", Json::object()}});
  return entries.back()["metadata"];
}

// Older taps have beside the metadata what newer ones have in it.
Json setting(const Json& stream, const Json& root, const char* name, const char* older_name) {
  const Json value = root.value(name, Json());
  return value.empty() ? stream.value(older_name, Json()) : value;
}

// Gives whether the stream will send only what is new.
bool choose_replication(Json& stream, Json& root, const Shape& shape, const std::vector<std::string>& cursors) {
  Json key = setting(stream, root, "replication-key", "replication_key");
  Json method = setting(stream, root, "replication-method", "replication_method");
  const Json valid = root.value("valid-replication-keys", Json());
  if (key.is_null() && valid.size() == 1) key = *valid.begin();
  if (const auto named = std::ranges::find_first_of(cursors, shape.columns); named != cursors.end()) {
    key = *named;
    method = nullptr;
  }
  if (const Json forced = root.value("forced-replication-method", Json()); forced.is_string()) method = forced;
  if (!method.is_string() || method.get_ref<const std::string&>().empty())
    method = key.is_null() ? "FULL_TABLE" : "INCREMENTAL";
  stream["replication_method"] = root["replication-method"] = method;
  if (!key.is_null()) stream["replication_key"] = root["replication-key"] = key;
  return method != "FULL_TABLE";
}

// Whether a part of a state says how far something has come.
// NOLINTNEXTLINE(misc-no-recursion): parse_json limits the depth
bool has_position(const Json& part) {
  if (!part.is_structured()) return !part.is_null();
  bool has_one = false;
  for (const auto& [name, value] : part.items())
    has_one = has_one || (name != "context" && name != "currently_syncing" && has_position(value));
  return has_one;
}

// Many taps keep a bookmark whatever the catalogue asks for. One under no stream's name may be any stream's.
class Bookmarks {
 public:
  Bookmarks(const std::string& text, const Json& streams) {
    Json state = text.empty() ? Json() : parse_json(text);
    Json* marks = state.contains("bookmarks") ? &state["bookmarks"] : &state;
    for (const Json& stream : streams) {
      for (const std::string& name : {stream.value("stream", ""), stream.value("tap_stream_id", "")}) {
        if (!marks->contains(name)) continue;
        if (has_position((*marks)[name])) named_.insert(name);
        marks->erase(name);
      }
    }
    has_others_ = has_position(state);
  }

  [[nodiscard]] bool may_resume(const Json& stream) const {
    return has_others_ || named_.contains(stream.value("stream", "")) ||
           named_.contains(stream.value("tap_stream_id", ""));
  }

 private:
  std::set<std::string> named_;
  bool has_others_ = false;
};

void select(Json& stream, bool is_taken) {
  for (Json& entry : stream["metadata"]) {
    Json& metadata = entry["metadata"];
    if (!metadata.is_object() || metadata.value("inclusion", "") != "unsupported") metadata["selected"] = is_taken;
  }
  stream["schema"]["selected"] = is_taken;
}

}  // namespace

void Shape::take_schema(const Json& schema) {
  const Json properties = schema.value("properties", Json::object());
  for (const auto& [name, property] : properties.items()) {
    if (name == kDeletedAt || (property.is_object() && property.value("inclusion", "") == "unsupported")) continue;
    if (std::ranges::count(columns, name) == 0) columns.push_back(name);
    types.erase(name);
    if (const std::optional<Type> type = type_of(property)) types[name] = *type;
  }
}

Catalog::Catalog(const std::string& discovered, const std::string& state, Briefing& briefing) {
  if (trimmed(discovered).empty()) return;
  Json catalog = parse_json(discovered);
  const Bookmarks bookmarks(state, catalog.at("streams"));
  for (Json& stream : catalog.at("streams")) {
    const std::string name = stream.value("stream", stream.value("tap_stream_id", ""));
    root_metadata(stream);
    Json root = root_metadata(stream);
    Shape& shape = streams[name];
    shape.take_schema(stream.at("schema"));
    for (const Json& column : setting(stream, root, "table-key-properties", "key_properties"))
      shape.key.push_back(column);
    shape.sends_all = !choose_replication(stream, root, shape, briefing.options_of({"", name}).cursors) &&
                      !bookmarks.may_resume(stream);
    root_metadata(stream) = root;
    select(stream, briefing.takes({.name = {"", name}}));
  }
  text = json_text(catalog);
}

}  // namespace syncline::singer
