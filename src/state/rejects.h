#pragma once

#include <span>
#include <string>
#include <vector>

#include "connector/state_store.h"
#include "connector/target.h"
#include "data/type.h"
#include "data/value.h"

namespace syncline {

// One cell of a rejected row, which may or may not have been converted.
struct NamedValue {
  std::string_view name;
  const Type* type = nullptr;
  Value value;
};

// As JSON. An integer is a number; all else is a string in its text form.
std::string describe_value(const Value& value, const Type& type);
// As a JSON object.
std::string describe_cells(std::span<const NamedValue> cells);

// `key` holds positions in `cells`.
Reject describe_reject(std::span<const NamedValue> cells, std::span<const size_t> key, std::string cause);

// In the open transaction, by Reject::key.
void remove_rejects(Target& target, const std::string& table_id, std::span<const std::string> keys);

// Collects a table's rejects and stores them in the open transaction.
class RejectLog {
 public:
  RejectLog(StateStore& store, std::string table_id, std::string table_name)
      : store_(store), table_id_(std::move(table_id)), table_name_(std::move(table_name)) {}

  void add(Reject reject);
  void flush();

 private:
  StateStore& store_;
  std::string table_id_;
  std::string table_name_;
  std::vector<Reject> pending_;
  size_t pending_bytes_ = 0;
};

}  // namespace syncline
