#pragma once

#include <span>

#include "adapter/adapter.h"
#include "base/buffer.h"
#include "data/table.h"

namespace syncline::adapter {

// A Ledger::note: a record that its records refer to has a new id, so all must be sent again.
constexpr auto kHasStaleReferences = "stale references";

// Writes a table's rows as a structure's records, and keeps the pairs of key and id.
class Courier {
 public:
  // A row that is empty is not there. The key's cells are in whichever has any.
  struct Change {
    Row before;
    Row after;
    bool sends_all = false;   // otherwise only what differs from `before`
    std::string if_modified;  // the record's time, as it was last read
  };
  struct Receipt {
    std::string code;  // empty if it was done; else "exists", "missing", "changed" or another
    std::string message;
  };

  // Columns go to the fields of their names. Throws ErrorKind::Usage if the key cannot identify a record.
  Courier(Adapter& adapter, const std::vector<Structure>& structures, const Table& table, Cancellation& cancellation);

  // Learns the ids of the records that were being created when a run was cut short, by sending those again.
  void settle_open_creations();
  std::vector<Receipt> send(std::span<const Change> changes);
  // Call it after the last `send`. Until then, the ids of new records become known during the next call.
  void note_creations();

  [[nodiscard]] const Structure& structure() const { return structure_; }
  // By column: the field that it is written to or read from.
  [[nodiscard]] const std::vector<std::optional<size_t>>& fields() const { return fields_; }
  // By column: the structure whose ids stand for its values.
  [[nodiscard]] const std::optional<Ledger>& parent(size_t column) const { return parents_[column].ledger; }
  // Whether a column has a field, or needs none.
  [[nodiscard]] bool has_place_for(size_t column) const;
  [[nodiscard]] bool writes(size_t column) const;
  [[nodiscard]] const std::vector<size_t>& key() const { return key_; }
  [[nodiscard]] std::string key_text(Row row) const;

 private:
  enum class Action : std::uint8_t { Delete, Update, Create };
  struct Errand {
    size_t change = 0;
    std::string key;
    std::string id;
  };
  struct Parent {
    std::optional<Ledger> ledger;
    Structure structure;
  };

  // Gives why it cannot, if so.
  std::string append_values(Buffer& out, const Change& change, bool creates) const;
  void run(Action action, std::span<const Errand> errands, std::span<const Change> changes,
           std::span<Receipt> receipts);
  void deliver(Action action, const std::string& records, std::span<const Errand* const> sent,
               std::span<Receipt> receipts);
  [[nodiscard]] bool refers_to_itself(const Change& change, size_t cell) const;
  void create(std::vector<Errand> errands, std::span<const Change> changes, std::span<Receipt> receipts);
  void take_results(Action action, std::span<const Errand* const> sent, const std::string& answer,
                    std::span<Receipt> receipts);

  Adapter& adapter_;
  Cancellation& cancellation_;
  Structure structure_;
  Ledger ledger_;
  std::vector<Column> columns_;
  std::vector<size_t> key_;
  std::vector<std::optional<size_t>> fields_;
  std::vector<Parent> parents_;
  std::vector<std::string> children_;  // structures that refer to this
  std::string reference_prefix_;
  std::vector<std::string> created_;  // ids that the ledger does not know yet
};

}  // namespace syncline::adapter
