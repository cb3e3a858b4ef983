#include "drivers/kafka/envelope.h"

#include "base/strings.h"

namespace syncline::kafka {
namespace {

namespace json = simdjson::ondemand;
using records::Malformed;
using records::or_malformed;

std::string_view text_of(json::value value) {
  const std::string_view text = trimmed(or_malformed(simdjson::to_json_string(value)));
  return text == "null" ? "" : text;
}

void expect_end(json::document& document) {
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) throw Malformed{"something follows its object"};
}

Field parse_schema(std::string_view text) {
  try {
    const Json schema = parse_json(text);
    std::string connector;
    for (const Json& field : schema.value("fields", Json())) {
      const std::vector<std::string_view> parts = field.value("field", "") == "source" && field.contains("name")
                                                      ? split(field["name"].get_ref<const std::string&>(), '.')
                                                      : std::vector<std::string_view>();
      if (parts.size() > 1) connector = parts[parts.size() - 2];
    }
    return field_of(schema, connector);
  } catch (const std::exception&) {
    throw Malformed{"its schema is not one of Kafka Connect"};
  }
}

}  // namespace

Unwrapper::Content Unwrapper::open(std::string_view message) {
  if (!head_.empty() && message.starts_with(head_) && message.ends_with('}'))
    return {message.substr(head_.size(), message.size() - head_.size() - 1), &schema_};
  if (message.starts_with('\0')) throw Malformed{"it is not JSON, and may be Avro or Protobuf"};
  if (message.find("\"payload\"") == std::string_view::npos) return {message};
  json::document& document = reader_.open(message);
  std::optional<std::string_view> schema;
  std::optional<std::string_view> payload;
  for (auto member : or_malformed(document.get_object())) {
    const std::string_view name = or_malformed(member.unescaped_key());
    if (name != "schema" && name != "payload") return {message};
    (name == "schema" ? schema : payload) = text_of(or_malformed(member.value()));
  }
  expect_end(document);
  if (!schema || !payload || !(schema->empty() || schema->starts_with('{'))) return {message};
  if (schema->empty()) return {*payload};
  const bool is_new = *schema != schema_text_;
  if (is_new) {
    schema_ = parse_schema(*schema);
    schema_text_ = *schema;
    head_ = R"({"schema":)" + schema_text_ + R"(,"payload":)";
  }
  return {*payload, &schema_, is_new};
}

Envelope::Envelope(std::string_view payload, records::JsonReader& reader) {
  json::document& document = reader.open(payload);
  for (auto member : or_malformed(document.get_object())) {
    const std::string_view name = or_malformed(member.unescaped_key());
    json::value value = or_malformed(member.value());
    if (name == "op") operation = or_malformed(value.get_string());
    if (name == "before" || name == "after") (name == "after" ? after : before) = text_of(value);
    if (name == "source") std::ignore = value["connector"].get_string().get(connector);
  }
  expect_end(document);
  if (operation.empty()) throw Malformed{"it is not in Debezium's envelope, since it has no op"};
}

}  // namespace syncline::kafka
