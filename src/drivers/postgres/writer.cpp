#include "drivers/postgres/writer.h"

#include <fmt/format.h>

#include <map>

#include "data/row_codec.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "drivers/postgres/wire.h"
#include "drivers/sql/clauses.h"
#include "drivers/sql/delimited.h"

namespace syncline::postgres {
namespace {

// Small enough that the server works on one piece while the next is encoded.
constexpr size_t kPieceBytes = size_t{64} << 10U;

// Encodes rows for COPY: in binary, unless some column has only a text form. Cells past the end of a row are `extra`.
class CopyEncoder {
 public:
  CopyEncoder(const std::vector<Column>& columns, Rows rows, Value extra)
      : columns_(columns), rows_(rows), extra_(extra) {
    for (const Column& column : columns) codecs_.push_back(codec_of(column.type));
    binary_ = std::ranges::find(codecs_, Codec::None) == codecs_.end();
  }

  [[nodiscard]] std::string_view format() const { return binary_ ? "binary" : "text"; }

  bool produce(Buffer& out) {
    if (binary_ && next_ == 0) out.append(kCopyHeader);
    for (; next_ < rows_.size() && out.size() < kPieceBytes; ++next_) {
      binary_ ? encode_tuple(out, rows_[next_], extra_, codecs_) : add_text(out, rows_[next_]);
    }
    if (next_ < rows_.size()) return true;
    if (binary_) out.append(kCopyTrailer);
    return false;
  }

 private:
  void add_text(Buffer& out, Row row) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Value& value = i < row.size() ? row[i] : extra_;
      if (value.is_null()) {
        out.append(sql::kNullField);
      } else {
        sql::append_escaped(out, text_form(value, columns_[i].type, scratch_));
      }
      out.append(i + 1 < columns_.size() ? '\t' : '\n');
    }
  }

  const std::vector<Column>& columns_;
  Rows rows_;
  Value extra_;
  std::vector<Codec> codecs_;
  bool binary_ = true;
  size_t next_ = 0;
  Buffer scratch_;
};

std::uint64_t copy_rows(Connection& connection, const std::string& preamble, const std::string& table,
                        const std::vector<Column>& columns, Rows rows, Value extra = {}) {
  CopyEncoder encoder(columns, rows, extra);
  return connection.copy_in(fmt::format("{}COPY {} ({}) FROM STDIN (FORMAT {})", preamble, table,
                                        connection.quote_all(columns), encoder.format()),
                            [&](Buffer& out) { return encoder.produce(out); });
}

std::uint64_t insert(Connection& connection, const Destination& destination, Rows rows) {
  std::vector<Column> columns = destination.columns;
  // The column that we add has a default, which costs the server less than a value in each row.
  const Column* synced_at = destination.marks ? destination.table->column(kSyncedAt) : nullptr;
  if (synced_at != nullptr && !synced_at->has_default()) columns.push_back(*synced_at);
  return copy_rows(connection, "", connection.quote_table(destination.table->name), columns, rows,
                   Value::of_integer(temporal::now()));
}

std::uint64_t erase_located(Connection& connection, const Destination& destination, Rows rows) {
  std::map<std::string_view, std::vector<std::string_view>> places;  // by table, which differs between partitions
  for (const Value& locator : rows.cells) {
    const size_t space = locator.bytes().find(' ');
    places[locator.bytes().substr(0, space)].push_back(locator.bytes().substr(space + 1));
  }
  return connection.execute(sql::joined(places, ";", [&](const auto& entry) {
    return fmt::format(R"(DELETE FROM {} WHERE tableoid = {} AND ctid = ANY ('{{"{}"}}'::tid[]))",
                       connection.quote_table(destination.table->name), entry.first, fmt::join(entry.second, "\",\""));
  }));
}

std::uint64_t merge(Connection& connection, const Destination& destination, Operation operation, Rows rows) {
  const std::vector<Column> columns = destination.columns_of(operation);
  const std::vector<Column> staged = sql::stage_columns(columns);
  const sql::ChangeClauses change(connection, destination, operation, sql::stage_column);
  const std::string selection = fmt::format("{} FROM {}", connection.quote_all(columns), change.table);
  // A table that is dropped keeps its locks until the commit, so each shape has one stage for the whole transaction.
  const std::string shape = selection + sql::joined(columns, ",", [](const Column& each) { return each.type.native; });
  const std::string stage = fmt::format("pg_temp.{}_{:x}", sql::kStage, hash_64(shape));
  copy_rows(connection,
            fmt::format("CREATE TEMP TABLE IF NOT EXISTS {} ({}) ON COMMIT DROP AS SELECT {} WITH NO DATA;", stage,
                        connection.quote_all(staged), selection),
            stage, staged, rows);
  // The stage has no statistics, and a plan that scans the table would do so again for every batch.
  const bool indexed = destination.table->has_index_starting_with(destination.columns[destination.key[0]].name);
  return connection.execute(fmt::format(
      "SET LOCAL enable_hashjoin = {0}; SET LOCAL enable_mergejoin = {0}; {1} {2} WHERE {3}; TRUNCATE {2};"
      "SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on",
      indexed ? "off" : "on",
      operation == Operation::Erase ? fmt::format("DELETE FROM {} USING", change.table)
                                    : fmt::format("UPDATE {} SET {} FROM", change.table, change.assignments),
      stage, change.condition));
}

}  // namespace

std::uint64_t change_rows(Connection& connection, const Destination& destination, Operation operation, Rows rows) {
  if (operation == Operation::Insert) return insert(connection, destination, rows);
  if (destination.key.empty()) return erase_located(connection, destination, rows);
  if (connection.facts().may_stage && sql::worth_staging(rows)) return merge(connection, destination, operation, rows);
  return connection.execute(sql::inline_changes(connection, destination, operation, rows));
}

}  // namespace syncline::postgres
