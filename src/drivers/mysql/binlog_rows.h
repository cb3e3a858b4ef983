#pragma once

#include <map>
#include <optional>
#include <vector>

#include "connector/change_log.h"
#include "drivers/mysql/binlog_values.h"

namespace syncline::mysql {

// A table that is being read. Places in the log are as in binlog.h.
struct Subject {
  LogReader reader;
  // By where a transaction starts.
  std::uint64_t skips_before = 0;
  std::uint64_t keys_before = 0;
};

struct LoggedTransaction {
  Ticket ticket = 0;
  std::uint64_t start = 0;
  bool is_xa = false;  // so it may commit long after

  [[nodiscard]] bool concerns(const Subject& subject) const { return is_xa || start >= subject.skips_before; }
};

// The database whose tables are read.
struct LoggedDatabase {
  std::string name;
  bool folds_names = false;
  std::vector<Table> tables;  // all, for their foreign keys
  std::vector<Subject> subjects;
};

// Whether the engine changes the child when its parent changes.
bool cascades(const ForeignKey& key);

// Table maps and row events. A row that does not fit the catalogue becomes a doubt; a DDL statement explains it.
class BinlogRows {
 public:
  enum class Action : std::uint8_t { Write, Update, PartialUpdate, Delete };

  explicit BinlogRows(const LoggedDatabase& database);

  // Both take an event's body, and throw Garbled if they cannot tell which table it is about.
  void take_map(ByteReader body);
  // `id` is the table's, and `body` starts at the number of columns.
  void take_rows(std::uint64_t id, Action action, ByteReader body, const LoggedTransaction& transaction, LogSink& sink);
  // The subjects that the transaction has had rows for.
  [[nodiscard]] const std::vector<size_t>& touched() const { return touched_; }
  void end_transaction();
  // The subjects that a cascade can reach from these tables.
  [[nodiscard]] std::vector<size_t> below(const std::function<bool(const std::string&)>& is_parent) const;

 private:
  // The engine carries these out without logging them.
  struct Cascade {
    std::vector<size_t> subjects;  // that it can reach
    bool on_delete = false;
    bool on_update = false;
    std::vector<size_t> columns;  // of the parent; none if they are not known
  };
  struct Interest {
    const Table* table = nullptr;
    std::optional<size_t> subject;
    std::vector<size_t> places;  // of the subject's columns
    std::vector<Cascade> cascades;
    std::string map;  // the last, from its columns on
    std::vector<LoggedColumn> columns;
    bool fits = false;
    bool is_plain = false;  // it has no hidden columns
  };
  struct Field {
    enum class State : std::uint8_t { Absent, Null, Present, Partial } state = State::Absent;
    std::string_view bytes;

    bool operator==(const Field&) const = default;
  };

  [[nodiscard]] std::string folded(std::string_view name) const;
  void add_cascades();
  static void read_map(Interest& interest);
  static void read_image(const Interest& interest, std::string_view present, bool may_be_partial, ByteReader& body,
                         std::vector<Field>& image);
  void take_row(const Interest& interest, Action action, const LoggedTransaction& transaction, LogSink& sink);
  bool read_cell(const Interest& interest, const std::vector<Field>& image, size_t column, Value& value);
  void send_key(const Interest& interest, const std::vector<Field>& image, Logged what, Ticket ticket, LogSink& sink);
  void doubt_children(const Interest& interest, const Cascade& cascade, const LoggedTransaction& transaction,
                      LogSink& sink) const;

  const LoggedDatabase& database_;
  std::map<std::string, Interest> interests_;  // by folded name
  std::map<std::uint64_t, Interest*> mapped_;  // null for a table of no interest
  std::vector<size_t> touched_;
  std::vector<Field> before_;
  std::vector<Field> after_;
  std::vector<Value> cells_;
  Arena arena_;
};

}  // namespace syncline::mysql
