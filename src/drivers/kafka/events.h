#pragma once

#include "connector/intake.h"
#include "drivers/kafka/envelope.h"
#include "drivers/kafka/reader.h"
#include "drivers/records/record_source.h"
#include "drivers/records/record_spool.h"

namespace syncline::kafka {

// One topic's messages since its last commit, as records.
class Events {
 public:
  Events(TableName table, std::vector<std::string> named_key, std::string decimals)
      : table_(std::move(table)), named_key_(std::move(named_key)), decimals_(std::move(decimals)) {}

  // One that cannot be read becomes a flawed record.
  void add(const Reader::Message& message, Briefing& briefing);
  // Forgets the records, and keeps the next in this file.
  void turn_to(records::RecordSpool::SharedFile file);

  [[nodiscard]] const TableName& table() const { return table_; }
  [[nodiscard]] std::uint64_t size() const { return spool_.size(); }
  [[nodiscard]] const std::vector<std::string>& columns() const { return members_.names(); }
  [[nodiscard]] bool has_had_envelope() const { return has_had_envelope_; }
  // With `folds`, the rows that the changes leave.
  std::optional<records::Readable> take_table(bool folds, Briefing& briefing, std::vector<std::string>& notes);

 private:
  // What is known of a column.
  struct Facts {
    const Field* field = nullptr;  // in the last schema
    std::optional<Type> type;      // that holds all its values so far
    bool has_asked = false;
    std::optional<Field> likely;  // for messages without a schema
  };

  void take(const Reader::Message& message);
  void take_key(std::string_view key);
  void take_change(const Envelope& envelope, const Field* schema, std::int64_t offset);
  void leave_old_key(const std::vector<size_t>& key, std::vector<records::Cell> before, bool deletes,
                     std::int64_t offset);
  void read_row(std::string_view text, const Field* schema, std::vector<records::Cell>& cells);
  records::Cell read_cell(size_t place, const Field* field, simdjson::ondemand::value value,
                          simdjson::ondemand::document& document);
  Facts& facts_of(size_t place);
  const Field& field_in(const Field& schema, size_t place);
  const Field* likely_field_of(size_t place, simdjson::ondemand::value value);
  void declare(size_t place, const Field& field);

  TableName table_;
  std::vector<std::string> named_key_;
  std::string decimals_;
  Briefing* briefing_ = nullptr;  // during `add`
  Unwrapper keys_;
  Unwrapper values_;
  records::JsonReader envelope_reader_;
  records::JsonReader row_reader_;
  records::Members members_;
  std::vector<Facts> facts_;
  std::vector<std::string> key_;  // the table's, or else that of the first message
  std::string connector_;
  std::vector<records::Cell> key_cells_;
  std::vector<records::Cell> cells_;
  Arena arena_;
  Buffer scratch_;
  records::RecordSpool spool_;
  bool has_had_envelope_ = false;
  bool has_recalled_ = false;
};

}  // namespace syncline::kafka
