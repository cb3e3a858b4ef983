#include "drivers/kafka/spelling.h"

#include <fmt/compile.h>

#include <chrono>

#include "base/strings.h"
#include "drivers/kafka/topic_names.h"
#include "drivers/kafka/values.h"

namespace syncline::kafka {
namespace {

constexpr auto kRowNumber = "_syncline_row";

Json as_member(Json schema, const std::string& name, bool is_optional) {
  schema["optional"] = is_optional;
  schema["field"] = name;
  return schema;
}

Json plain(const char* type, const char* name) { return as_member({{"type", type}}, name, false); }

Json structure(const Json& fields, const std::string& name) {
  return {{"type", "struct"}, {"fields", fields}, {"optional", false}, {"name", name}};
}

}  // namespace

Spelling::Spelling(const Definition& definition, const std::string& prefix) {
  const auto add = [](std::vector<Member>& members, Json& fields, const Column& column) {
    fields.push_back(as_member(schema_of(column.type), column.name, column.nullable));
    members.push_back({(members.empty() ? "{" : ",") + json_text(column.name) + ":", field_of(fields.back(), "")});
  };
  Json key_fields = Json::array();
  Json fields = Json::array();
  for (const Column& column : definition.table.columns) add(columns_, fields, column);
  for (const std::string& name : definition.key()) {
    Column column = *definition.table.column(name);
    if (column.type.kind == Kind::Integer) column.type = Type::integer(64);  // so that it may grow
    add(key_, key_fields, column);
  }
  if (key_.empty()) add(key_, key_fields, {kRowNumber, Type::integer(64), false});
  const TableName& name = definition.table.name;
  key_schema_ = json_text(key_fields);
  source_ = json_text({{"connector", "syncline"},
                       {"name", prefix},
                       {"schema", name.schema.empty() ? kDefaultSchema : name.schema},
                       {"table", name.name}});
  source_.pop_back();
  if (!definition.has_schemas) return;
  const Json row = structure(fields, definition.topic + ".Value");
  const Json source = structure({plain("string", "connector"), plain("string", "name"), plain("string", "schema"),
                                 plain("string", "table"), plain("string", "snapshot"), plain("int64", "ts_ms")},
                                "io.debezium.connector.syncline.Source");
  const Json envelope = {as_member(row, "before", true), as_member(row, "after", true),
                         as_member(source, "source", false), plain("string", "op"), plain("int64", "ts_ms")};
  const auto head_of = [](const Json& schema) { return R"({"schema":)" + json_text(schema) + R"(,"payload":)"; };
  key_head_ = head_of(structure(key_fields, definition.topic + ".Key"));
  head_ = head_of(structure(envelope, definition.topic + ".Envelope"));
}

std::string_view Spelling::spell(const std::vector<Member>& members, Row cells, Buffer& out) {
  out.clear();
  for (size_t i = 0; i < members.size(); ++i) {
    out.append(members[i].head);
    append_value(out, members[i].field, cells[i], scratch_);
  }
  out.append('}');
  return out.view();
}

std::string_view Spelling::key(Row cells) { return spell(key_, cells, key_text_); }

std::string_view Spelling::row(Row cells) { return spell(columns_, cells, row_text_); }

void Spelling::read_row(std::string_view row, std::span<const size_t> places, std::span<Value> cells, Arena& arena) {
  size_t next = 0;
  for (auto member : records::or_malformed(reader_.open(row).get_object())) {
    const std::string_view name = records::or_malformed(member.unescaped_key());
    if (next >= columns_.size() || columns_[next].field.name != name)
      next = std::ranges::find(columns_, name, [](const Member& each) { return std::string_view(each.field.name); }) -
             columns_.begin();
    if (next < columns_.size() && places[next] < cells.size())
      cells[places[next]] = read_value(columns_[next].field, records::or_malformed(member.value()), arena);
    ++next;
  }
}

std::int64_t Spelling::position(std::string_view key) const {
  if (key_[0].field.type.kind != Kind::Integer || !key.starts_with(key_[0].head)) return 0;
  key.remove_prefix(key_[0].head.size());
  return parse_number<std::int64_t>(key.substr(0, key.find_first_of(",}"))).value_or(0);
}

std::string_view Spelling::key_message(std::string_view key) {
  if (key_head_.empty()) return key;
  key_message_.clear();
  key_message_.append(key_head_);
  key_message_.append(key);
  key_message_.append('}');
  return key_message_.view();
}

std::string_view Spelling::message(char operation, std::string_view before, std::string_view after) {
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  message_.clear();
  for (const std::string_view part :
       std::initializer_list<std::string_view>{head_, R"({"before":)", before.empty() ? "null" : before, R"(,"after":)",
                                               after.empty() ? "null" : after, R"(,"source":)", source_})
    message_.append(part);
  message_.end_at(fmt::format_to(message_.room(128),
                                 FMT_COMPILE(R"(,"snapshot":"{}","ts_ms":{}}},"op":"{}","ts_ms":{}}})"),
                                 operation == 'r', now, operation, now));
  if (!head_.empty()) message_.append('}');
  return message_.view();
}

}  // namespace syncline::kafka
