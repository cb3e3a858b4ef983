#include "adapter.h"

#include <algorithm>

namespace {

constexpr auto kParameters = R"([
  {"name": "database", "type": "text", "label": "Database", "description": "A SQLite file.", "required": true},
  {"name": "tables", "type": "list", "label": "Tables", "description": "Leave it empty for all."},
  {"name": "page", "type": "number", "label": "Most records in a page", "default": "10000"},
  {"name": "deletions", "type": "choice", "label": "Find deletions by", "default": "counting",
   "choices": ["counting", "tracking", "reading"]},
  {"name": "password", "type": "secret", "label": "Password", "description": "If the file has a table _password."}])";
constexpr auto kNow = "strftime('%Y-%m-%dT%H:%M:%fZ')";

std::string sql_name(const std::string& name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

Json refusal(const char* code, const char* message) { return {{"error", {{"code", code}, {"message", message}}}}; }

struct Assignments {
  std::string names;
  std::string places;
  Json values = Json::array();

  Assignments(const Json& structure, const Json& record) {
    const auto add = [this](const std::string& name, const char* place) {
      places.append(names.empty() ? "" : ", ").append(place);
      names.append(names.empty() ? "" : ", ").append(sql_name(name));
    };
    for (const auto& member : record.at("values").items()) {
      add(member.key(), "?");
      values.push_back(member.value());
    }
    if (!structure.at("modifiedField").is_null()) add("modified", kNow);
  }
};

}  // namespace

Json Adapter::answer(const std::string& method, const Json& call) {
  if (method == "getParametersMeta") return Json::parse(kParameters);
  if (method == "getClock") return db_->value(std::string("SELECT ") + kNow);
  if (method == "getStructures") return connect();
  if (!call.contains("structure")) throw Unsupported();
  if (structures_.empty()) connect();
  const Json structure = structures_.at(call.at("structure").get<std::string>());
  if (method == "getRecords") return records(structure, call);
  if (method == "getDeletedIds") return deleted_ids(structure, call);
  if (method == "countRange") {
    return db_->value("SELECT count(*) FROM " + sql_name(structure.at("name")) + " WHERE id BETWEEN ? AND ?",
                      Json::array({call.at("from"), call.at("to")}));
  }
  if (method != "createRecords" && method != "updateRecords" && method != "deleteRecords") throw Unsupported();
  return write(structure, method, call.at("records"));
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
                                        table)) {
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
Json Adapter::records(const Json& structure, const Json& call) {
  const size_t limit = std::clamp<size_t>(std::stoul(settings_["page"][0].get<std::string>()), 1, call.at("limit"));
  std::string sql;
  size_t id = 0;
  for (const Json& field : structure.at("fields")) {
    if (field.at("name") == "id") id = &field - &structure.at("fields")[0];
    sql += (sql.empty() ? "SELECT " : ", ") + sql_name(field.at("name"));
  }
  sql += " FROM " + sql_name(structure.at("name")) + (call.at("page").is_null() ? " WHERE 1" : " WHERE id > ?1");
  if (!call.at("after").is_null()) sql += " AND julianday(modified) >= julianday(?2)";
  Json page;
  const Json& rows = page["records"] =
      db_->rows(sql + " ORDER BY id LIMIT ?3", {call.at("page"), call.at("after"), limit});
  page["next"] = rows.size() == limit ? rows.back()[id] : Json();
  return page;
}

// The file has no list of them. Under `tracking`, whoever deletes a record calls trackRecordDeletion.
Json Adapter::deleted_ids(const Json& structure, const Json& call) {
  if (settings_["deletions"][0] == "tracking") return {{"ids", Json::array()}, {"next", nullptr}};
  // Counting needs ids that are never used again.
  if (settings_["deletions"][0] == "reading" || structure.at("assignsIds") == false) throw Unsupported();
  return {{"ids", helper_("detectDeleted", Json::array({call.at("structure"), call.at("after")}))}, {"next", nullptr}};
}

Json Adapter::write(const Json& structure, const std::string& method, const Json& records) {
  Json results = Json::array();
  db_->rows("BEGIN IMMEDIATE");
  try {
    for (const Json& record : records) {
      try {
        results.push_back(method == "createRecords" ? create(structure, record) : change(structure, record));
      } catch (const ConstraintError& error) {
        results.push_back(refusal("refused", error.what()));
      }
    }
    db_->rows("COMMIT");
  } catch (const std::exception&) {
    db_->rows("ROLLBACK");
    throw;
  }
  return results;
}

Json Adapter::create(const Json& structure, const Json& record) {
  const std::string table = sql_name(structure.at("name"));
  const bool assigns = structure.at("assignsIds");
  Json made = Json::array({structure.at("name"), record.at("reference")});
  const Json earlier = assigns ? db_->value("SELECT record FROM _made WHERE tab = ? AND reference = ?", made)
                               : record.at("values").at("id");
  if (!earlier.is_null() && db_->value("SELECT 1 FROM " + table + " WHERE id = ?", Json::array({earlier})) == 1)
    return assigns ? Json{{"id", earlier}} : refusal("exists", "there is a record with that id");
  const Assignments set(structure, record);
  db_->rows("INSERT INTO " + table + " (" + set.names + ") VALUES (" + set.places + ")", set.values);
  if (!assigns) return Json::object();
  made.push_back(db_->value("SELECT last_insert_rowid()"));
  db_->rows("REPLACE INTO _made VALUES (?, ?, ?)", made);
  return {{"id", made[2]}};
}

// Without values, it deletes.
Json Adapter::change(const Json& structure, const Json& record) {
  const std::string table = sql_name(structure.at("name"));
  const std::string is_same = record.contains("ifModified") ? "julianday(modified) IS julianday(?2)" : "1";
  const Json keys = Json::array({record.at("id"), record.value("ifModified", Json())});
  const Json found = db_->value("SELECT " + is_same + " FROM " + table + " WHERE id = ?1", keys);
  if (found.is_null()) return refusal("missing", "there is no such record");
  if (found == 0) return refusal("changed", "the record has changed");
  if (record.contains("values")) {
    Assignments set(structure, record);
    set.values.push_back(record.at("id"));
    db_->rows("UPDATE " + table + " SET (" + set.names + ") = (" + set.places + ") WHERE id = ?", set.values);
  } else {
    db_->rows("DELETE FROM " + table + " WHERE id = ?", keys);
  }
  return Json::object();
}
