#pragma once

#include <string>
#include <vector>

#include "state/own_table.h"

namespace syncline {

// The ids that a source has ever sent for each table, and when each first came. It reads as empty until `install`.
class KnownIds {
 public:
  explicit KnownIds(Target& target);

  // Outside a transaction.
  void install();
  [[nodiscard]] bool has(const std::string& table_id, const std::string& id) const;
  [[nodiscard]] std::vector<std::string> list(const std::string& table_id, std::int64_t known_before) const;

  // In the open transaction.
  void add(const std::string& table_id, std::vector<std::string> ids);
  void forget(const std::string& table_id);

 private:
  OwnTable table_;
  bool installed_;
};

}  // namespace syncline
