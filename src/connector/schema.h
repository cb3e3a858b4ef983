#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/table.h"

namespace syncline {

enum class NameUse : std::uint8_t { Table, Column, Index };

struct SchemaChange {
  enum class Action : std::uint8_t {
    CreateTable,  // with its key if SchemaTraits::stored_in_key_order, and without its other indexes
    AddColumn,
    WidenColumn,  // from `before` to the column's type, keeping the values
    AddIndex,
  };

  Action action = Action::CreateTable;
  Column column;  // as it will be
  Column before;
  Index index;
};

struct SchemaTraits {
  std::optional<std::string> default_schema;  // none if the engine has no schemas
  bool transactional = true;                  // otherwise a change commits the open transaction
  bool stored_in_key_order = false;           // so the key comes before the rows, and rows should come in its order
  bool index_names_per_table = false;
};

// How a Target's tables are defined.
class Schema {
 public:
  virtual ~Schema() = default;

  [[nodiscard]] virtual SchemaTraits traits() const = 0;

  // Two names collide if their keys are equal. Gives nothing for a name that the engine does not allow.
  [[nodiscard]] virtual std::optional<std::string> name_key(NameUse use, std::string_view name) const = 0;

  // `wanted` has the types of any engine. The result has, for each column, the type of this engine that holds them
  // best.
  virtual Table design(Table wanted) = 0;

  // `table` is as it will be.
  virtual std::vector<std::string> statements(const Table& table, const SchemaChange& change) = 0;

  // Runs one of those statements. If it fails with kind Failed or Refused, an open transaction stays usable.
  virtual void apply(const std::string& statement) = 0;
};

}  // namespace syncline
