#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connector/target.h"
#include "data/table.h"

namespace syncline {

// A bookkeeping table of integers, text and bytes, on any engine. Its first columns are its key. Writes need the
// target's transaction. A filter may hold only column names and numbers.
class OwnTable {
 public:
  struct Part {
    const char* name;
    Kind kind = Kind::Integer;
  };

  // `name` is without the prefix. `indexed` is a column, or null.
  OwnTable(Target& target, std::string_view name, const std::vector<Part>& parts, size_t key_size = 1,
           const char* indexed = nullptr);

  [[nodiscard]] bool is_in(const std::vector<Table>& tables) const;
  // Outside a transaction.
  void create();
  void drop();

  void write(Operation operation, Rows rows);
  void insert(Row row) { write(Operation::Insert, {row, row.size()}); }
  void update(Row row) { write(Operation::Update, {row, row.size()}); }
  void erase(const std::string& filter) { target_.erase(table_.name, filter); }

  using Visit = std::function<void(Row)>;
  // The visitor must not use the target. With `width`, only so many of the first columns.
  void read(const std::string& filter, const Visit& visit, bool locks = false, size_t width = SIZE_MAX) const;
  void read_keys(Rows keys, const Visit& visit) const;

  [[nodiscard]] const Table& table() const { return table_; }

 private:
  void read(const ReadRequest& request, const Visit& visit) const;

  Target& target_;
  Table table_;
  size_t key_size_;
};

// Rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Target& target) : target_(target) { target.begin(); }
  ~Transaction() {
    if (!committed_) target_.rollback();
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  Target& target_;
  bool committed_ = false;
};

inline Value text_or_null(std::string_view text) { return text.empty() ? Value() : Value::of_text(text); }
inline std::string text_of(const Value& value) { return value.has_bytes() ? std::string(value.bytes()) : ""; }

}  // namespace syncline
