#pragma once

#include "database.h"

// Carries out one call of createRecords, updateRecords or deleteRecords, in one transaction.
class Writer {
 public:
  Writer(Database& db, const Json& structure)
      : db_(db),
        name_(structure.at("name")),
        table_(sql_name(name_)),
        assigns_ids_(structure.at("assignsIds")),
        has_times_(!structure.at("modifiedField").is_null()) {}

  Json write(bool creates, simdjson::dom::array records) {
    Json results = Json::array();
    db_.rows("BEGIN IMMEDIATE");
    try {
      now_ = db_.now();
      for (const Received record : records) {
        try {
          results.push_back(creates ? create(record) : change(record));
        } catch (const ConstraintError& error) {
          results.push_back(refusal("refused", error.what()));
        }
      }
      db_.rows("COMMIT");
    } catch (const std::exception&) {
      db_.rows("ROLLBACK");
      throw;
    }
    return results;
  }

 private:
  static Json refusal(const char* code, const char* message) {
    return {{"error", {{"code", code}, {"message", message}}}};
  }

  // Most records have the fields of the one before, and so its statements.
  void take_values(Received record) {
    std::vector<std::string_view> fields;
    fields.reserve(fields_.size());
    values_.clear();
    for (const auto member : record["values"].get_object()) {
      fields.push_back(member.key);
      values_.push_back(cell_of(member.value));
    }
    if (has_times_) {
      fields.emplace_back("modified");
      values_.emplace_back(now_);
    }
    if (fields == fields_ && !insert_.empty()) return;
    fields_ = std::move(fields);
    std::string names;
    std::string places;
    for (const std::string_view field : fields_) {
      places += names.empty() ? "?" : ", ?";
      names += (names.empty() ? "" : ", ") + sql_name(field);
    }
    insert_ = "INSERT INTO " + table_ + " (" + names + ") VALUES (" + places + ")";
    update_ = "UPDATE " + table_ + " SET (" + names + ") = (" + places + ") WHERE id = ?";
  }

  Json create(Received record) {
    const Cell reference = cell_of(record["reference"]);
    if (const Json earlier = assigns_ids_ ? db_.value(find_made_, {name_, reference}) : Json(); !earlier.is_null())
      return {{"id", earlier}};
    take_values(record);
    try {
      db_.rows(insert_, values_);
    } catch (const ConstraintError&) {
      if (assigns_ids_ || db_.value(find_, {cell_of(record["values"]["id"])}).is_null()) throw;
      return refusal("exists", "there is a record with that id");
    }
    if (!assigns_ids_) return Json::object();
    return {{"id",
             db_.value("REPLACE INTO _made VALUES (?, ?, last_insert_rowid()) RETURNING record", {name_, reference})}};
  }

  // Without values, it deletes.
  Json change(Received record) {
    const Cell id = cell_of(record["id"]);
    const Json found = has(record, "ifModified") ? db_.value(find_as_read_, {cell_of(record["ifModified"]), id})
                                                 : db_.value(find_, {id});
    if (found.is_null()) return refusal("missing", "there is no such record");
    if (found == 0) return refusal("changed", "the record has changed");
    if (has(record, "values")) {
      take_values(record);
      values_.push_back(id);
      db_.rows(update_, values_);
    } else {
      db_.rows("DELETE FROM " + table_ + " WHERE id = ?", {id});
    }
    return Json::object();
  }

  Database& db_;
  std::string name_;
  std::string table_;
  bool assigns_ids_;
  bool has_times_;
  std::string find_ = "SELECT 1 FROM " + table_ + " WHERE id = ?";
  std::string find_as_read_ = "SELECT julianday(modified) IS julianday(?) FROM " + table_ + " WHERE id = ?";
  std::string find_made_ =
      "SELECT id FROM " + table_ + " WHERE id = (SELECT record FROM _made WHERE tab = ? AND reference = ?)";
  std::string now_;
  std::vector<std::string_view> fields_;
  Cells values_;
  std::string insert_;
  std::string update_;
};
