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
    PrepareTypes,  // makes what the table's columns need; it runs before the table's transaction
    CreateTable,   // with its key if SchemaTraits::stored_in_key_order, and without its other indexes
    DropTable,
    RenameTable,  // from `former`; foreign keys and triggers stay with it
    AddColumn,
    RenameColumn,  // `before` to `column`
    ChangeColumn,  // `before` to `column`: a type that holds its values, NULL or the default. Views on it survive
    ClearColumn,   // sets it to NULL in every row
    DropColumn,
    AddIndex,
    DropIndex,
    AddForeignKey,
    DropForeignKey,
    AdvanceCounter,  // past the column's values, and to at least its `next_count`
    // A table is rebuilt by filling a shadow, which has the new definition and its unique keys, and then swapping that
    // in. All that others have attached to the table survives, or the swap is refused.
    CreateShadow,
    LockForSwap,  // keeps other sessions off the table until the swap, or until the connection ends
    SwapShadow,
  };

  Action action = Action::CreateTable;
  Column column;
  Column before;
  Index index;
  ForeignKey foreign_key;
  TableName shadow;
  bool is_locked = false;  // of SwapShadow: whether LockForSwap came first
  TableName former;
  // Of AdvanceCounter, if the step is not 0: its values are to leave this remainder.
  int step = 0;
  int offset = 0;
  // Of a rebuild: what would give the table its new definition if it were empty.
  const std::vector<SchemaChange>* steps = nullptr;
};

struct SchemaTraits {
  std::string engine;                         // as in Type
  std::optional<std::string> default_schema;  // none if the engine has no schemas
  bool transactional = true;                  // otherwise a change commits the open transaction
  bool stored_in_key_order = false;           // so the key comes before the rows, and rows should come in its order
  bool index_names_per_table = false;
  bool picks_buckets = true;  // a read by ReadRequest::bucket_columns leaves the other rows out
  size_t most_key_bytes = 0;  // what a key that is built after the rows is sure to take; 0 for no limit
  bool only_tells = false;    // it passes changes on, and so has no marks of deletion, constraints or indexes
  bool alters_tables = true;  // otherwise ChangeColumn and foreign keys need a rebuild
};

// How a Target's tables are defined.
class Schema {
 public:
  virtual ~Schema() = default;

  [[nodiscard]] virtual SchemaTraits traits() const = 0;

  // Two names collide if their keys are equal. Gives nothing for a name that the engine does not allow.
  [[nodiscard]] virtual std::optional<std::string> name_key(NameUse use, std::string_view name) const = 0;

  // A type as a user spells it for this engine.
  virtual Type named_type(const std::string& text) = 0;

  // `wanted` has the types and defaults of any engine. The result has, for each column, the type of this engine that
  // holds them best, and the default if this engine can express it.
  virtual Table design(Table wanted) = 0;

  // Where AdvanceCounter cannot keep to a step: what a person must do instead. Otherwise empty.
  virtual std::string interleaving_caution(int /*step*/, int /*offset*/) { return ""; }

  // `table` is as it will be. Call it just before the statements run: it may look at the database.
  virtual std::vector<std::string> statements(const Table& table, const SchemaChange& change) = 0;

  // Runs one of those statements. If it fails with kind Failed or Refused, an open transaction stays usable.
  virtual void apply(const std::string& statement) = 0;
};

}  // namespace syncline
