#include "drivers/kafka/definition.h"

#include "drivers/kafka/field.h"

namespace syncline::kafka {

Type column_type(const Type& type) {
  Type result = topic_type(type);
  result.needs_utf8 = true;
  result.finite = result.kind == Kind::Decimal;
  return result;
}

std::vector<std::string> Definition::key() const {
  return table.indexes.empty() ? std::vector<std::string>() : table.indexes[0].columns;
}

Definition Definition::decode(const std::string& text) {
  const Json json = Json::parse(text);
  Definition definition{
      {.name = {json.at("schema"), json.at("table")}}, json.at("topic"), json.at("partitions"), json.at("schemas")};
  const std::vector<std::string> key = json.at("key");
  for (const auto& [name, type] : json.at("columns").items()) {
    definition.table.columns.push_back({.name = name,
                                        .type = column_type(parse_topic_type(type.get<std::string>()).value_or(Type())),
                                        .nullable = std::ranges::count(key, name) == 0});
  }
  if (!key.empty()) definition.table.indexes = {{.columns = key, .unique = true, .primary = true}};
  return definition;
}

std::string Definition::encode() const {
  Json columns = Json::object();
  for (const Column& column : table.columns) columns[column.name] = column.type.native;
  return json_text({{"schema", table.name.schema},
                    {"table", table.name.name},
                    {"topic", topic},
                    {"partitions", partitions},
                    {"schemas", has_schemas},
                    {"columns", columns},
                    {"key", key()}});
}

}  // namespace syncline::kafka
