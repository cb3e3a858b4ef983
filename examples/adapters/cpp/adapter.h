#pragma once

#include <functional>

#include "database.h"

struct Unsupported {};

// An outside system that is a SQLite file. Each table whose key is `id` is a structure. A column `modified` holds the
// time of a record's last change, and AUTOINCREMENT means that the system assigns the ids.
class Adapter {
 public:
  // Takes a method, and its arguments after the system's id.
  using Helper = std::function<Json(const std::string&, Json)>;

  explicit Adapter(Helper helper) : helper_(std::move(helper)) {}

  // Throws Unsupported, or a std::exception.
  Json answer(const std::string& method, Received call);

 private:
  Json connect();
  Json records(const Json& structure, Received call);
  Json deleted_ids(const Json& structure, Received call);

  Helper helper_;
  std::unique_ptr<Database> db_ = std::make_unique<Database>(":memory:");
  Json settings_;
  Json structures_;
};
