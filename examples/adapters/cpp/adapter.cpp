#include "adapter.h"

#include <algorithm>

#include "writer.h"

namespace {

constexpr auto kParameters = R"([
  {"name": "database", "type": "text", "label": "Database", "description": "A SQLite file.", "required": true},
  {"name": "tables", "type": "list", "label": "Tables", "description": "Leave it empty for all."},
  {"name": "page", "type": "number", "label": "Most records in a page", "default": "10000"},
  {"name": "deletions", "type": "choice", "label": "Find deletions by", "default": "counting",
   "choices": ["counting", "tracking", "reading"]},
  {"name": "password", "type": "secret", "label": "Password", "description": "If the file has a table _password."}])";

}  // namespace

Json Adapter::answer(const std::string& method, Received call) {
  if (method == "getParametersMeta") return Json::parse(kParameters);
  if (method == "getClock") return db_->now();
  if (method == "getStructures") return connect();
  if (!has(call, "structure")) throw Unsupported();
  if (structures_.empty()) connect();
  const Json structure = structures_.at(std::string(call["structure"]));
  if (method == "getRecords") return records(structure, call);
  if (method == "getDeletedIds") return deleted_ids(structure, call);
  if (method == "countRange") {
    return db_->value(
        "SELECT count(*) FROM " + sql_name(structure.at("name").get<std::string>()) + " WHERE id BETWEEN ? AND ?",
        {cell_of(call["from"]), cell_of(call["to"])});
  }
  if (method != "createRecords" && method != "updateRecords" && method != "deleteRecords") throw Unsupported();
  return Writer(*db_, structure).write(method == "createRecords", call["records"]);
}

// Each sync starts with this, so new settings count from then on.
Json Adapter::connect() {
  for (const Json& each : Json::parse(kParameters)) {
    Json values = helper_("getParameter", Json::array({each.at("name")}));
    settings_[each.at("name").get<std::string>()] = std::move(values);
  }
  structures_ = Json::object();
  db_ = std::make_unique<Database>(settings_["database"].empty() ? "" : settings_["database"][0]);
  if (!db_->value("SELECT 1 FROM sqlite_schema WHERE name = '_password'").is_null() &&
      db_->rows("SELECT * FROM _password")[0] != settings_["password"])
    throw std::runtime_error("the password is wrong");
  db_->rows("CREATE TABLE IF NOT EXISTS _made (tab, reference, record, PRIMARY KEY (tab, reference))");
  Json all = Json::array();
  const Json& wanted = settings_["tables"];
  for (const Json& table :
       db_->rows("SELECT name, sql LIKE '%AUTOINCREMENT%' FROM sqlite_schema WHERE type = 'table' ORDER BY 1")) {
    Json structure = {{"name", table[0]}, {"modifiedField", nullptr}, {"assignsIds", table[1] == 1}};
    for (const Json& column : db_->rows(R"(SELECT name, type, coalesce("table", '') FROM pragma_table_info(?1)
                                           LEFT JOIN pragma_foreign_key_list(?1) ON "from" = name ORDER BY cid)",
                                        {table[0].get_ref<const std::string&>()})) {
      structure["fields"].push_back({{"name", column[0]}, {"type", column[1]}, {"references", column[2]}});
      if (column[0] == "id") structure["idField"] = "id";
      if (column[0] == "modified") structure["modifiedField"] = "modified";
    }
    if (structure.contains("idField") && (wanted.empty() || std::count(wanted.begin(), wanted.end(), table[0]) > 0))
      all.push_back(structures_[table[0].get<std::string>()] = structure);
  }
  return all;
}

// Pages go by id, so that a record that changes meanwhile cannot push another out.
Json Adapter::records(const Json& structure, Received call) {
  const size_t limit =
      std::clamp<size_t>(std::stoul(settings_["page"][0].get<std::string>()), 1, call["limit"].get_uint64());
  std::string sql;
  size_t id = 0;
  for (const Json& field : structure.at("fields")) {
    if (field.at("name") == "id") id = &field - &structure.at("fields")[0];
    sql += (sql.empty() ? "SELECT " : ", ") + sql_name(field.at("name").get<std::string>());
  }
  sql += " FROM " + sql_name(structure.at("name").get<std::string>()) +
         (call["page"].is_null() ? " WHERE 1" : " WHERE id > ?1");
  if (!call["after"].is_null()) sql += " AND julianday(modified) >= julianday(?2)";
  Json page;
  const Json& rows = page["records"] = db_->rows(
      sql + " ORDER BY id LIMIT ?3", {cell_of(call["page"]), cell_of(call["after"]), static_cast<std::int64_t>(limit)});
  page["next"] = rows.size() == limit ? rows.back()[id] : Json();
  return page;
}

// The file has no list of them. Under `tracking`, whoever deletes a record calls trackRecordDeletion.
Json Adapter::deleted_ids(const Json& structure, Received call) {
  if (settings_["deletions"][0] == "tracking") return {{"ids", Json::array()}, {"next", nullptr}};
  // Counting needs ids that are never used again.
  if (settings_["deletions"][0] == "reading" || structure.at("assignsIds") == false) throw Unsupported();
  return {{"ids", helper_("detectDeleted", Json::array({structure.at("name"), copy_of(call["after"])}))},
          {"next", nullptr}};
}
