#pragma once

#include <functional>
#include <optional>

#include "database.h"

struct Unsupported {};

// An outside system that is a SQLite file. Each table with a column `id` is a structure. A column `modified` holds the
// time of a record's last change, and AUTOINCREMENT means that the system assigns the ids.
class Adapter {
 public:
  // Takes a method, and its arguments after the system's id.
  using Helper = std::function<Json(const std::string&, Json)>;

  explicit Adapter(Helper helper) : helper_(std::move(helper)) {}

  // Throws Unsupported, or a std::exception.
  Json answer(const std::string& method, const Json& call);

 private:
  Json connect();
  Json records(const Json& structure, const Json& call);
  Json deleted_ids(const Json& structure, const Json& call);
  Json write(const Json& structure, const std::string& method, const Json& records);
  Json create(const Json& structure, const Json& record);
  Json change(const Json& structure, const Json& record);

  Helper helper_;
  std::unique_ptr<Database> db_ = std::make_unique<Database>(":memory:");
  Json settings_;
  Json structures_;
};
