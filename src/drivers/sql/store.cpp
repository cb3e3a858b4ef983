#include "drivers/sql/store.h"

#include <fmt/core.h>

#include <random>

#include "base/crash_point.h"
#include "base/error.h"
#include "data/conversion.h"
#include "drivers/sql/clauses.h"

namespace syncline::sql {

Store::Store(Session& session, Target& target, StoreDialect dialect)
    : session_(session),
      target_(target),
      dialect_(std::move(dialect)),
      rejects_{.name = {"", "_syncline_rejects"}},
      last_reject_id_(std::int64_t{std::random_device()()} << 30U) {
  for (const char* name : {"table_id", "table_name", "row_key", "row_values", "cause"}) {
    rejects_.columns.push_back({.name = name, .type = {.kind = Kind::Text, .base = "text"}});
  }
  rejects_.columns.push_back({.name = "rejected_at", .type = dialect_.time});
  rejects_.columns.push_back({.name = "reject_id", .type = Type::of(Kind::Integer)});
}

std::string Store::own(std::string_view name) const { return own_table(session_, name); }

std::string Store::stream_condition(const std::string& table_id, int part) const {
  return fmt::format("table_id = {} AND part = {}", session_.text_literal(table_id), part);
}

int Store::format() {
  if (format_ == 0 && !session_.query(dialect_.format_table_query).empty()) {
    for (const TextRow& row : session_.query("SELECT version FROM " + own("format"))) format_ = std::stoi(row[0]);
  }
  return format_;
}

void Store::install(int format) {
  const auto create = [this](std::string_view name, const std::string& columns) {
    const std::string text =
        fmt::format("CREATE TABLE IF NOT EXISTS {} ({}){}", own(name), columns, dialect_.table_options);
    target_.schema().traits().transactional ? session_.defer(text) : void(session_.execute(text));
  };
  try {
    target_.begin();
    create("tables",
           fmt::format("table_id varchar(32) NOT NULL PRIMARY KEY, definition {} NOT NULL", dialect_.text_type));
    create("streams", fmt::format("table_id varchar(32) NOT NULL, part integer NOT NULL, epoch bigint NOT NULL, "
                                  "checkpoint {}, PRIMARY KEY (table_id, part)",
                                  dialect_.bytes_type));
    crash_point("installing");
    create("rejects", fmt::format("table_id varchar(32) NOT NULL, table_name {0} NOT NULL, row_key {0} NOT NULL, "
                                  "row_values {0} NOT NULL, cause {0} NOT NULL, rejected_at {1} NOT NULL, "
                                  "reject_id bigint NOT NULL, PRIMARY KEY (table_id, reject_id)",
                                  dialect_.text_type, dialect_.time_type));
    create("runs", fmt::format("table_id varchar(32) NOT NULL, started bigint NOT NULL, outcome {} NOT NULL, "
                               "PRIMARY KEY (table_id, started)",
                               dialect_.text_type));
    // The version comes last: where DDL commits at once, it says that the rest is there.
    create("format", "version integer NOT NULL PRIMARY KEY");
    session_.execute(fmt::format("INSERT INTO {} VALUES ({})", own("format"), format));
    target_.commit();
    format_ = format;
  } catch (const Error& error) {
    target_.rollback();
    if (error.kind() != ErrorKind::Failed && error.kind() != ErrorKind::Refused) throw;
    if (this->format() != 0) return;  // another run was quicker
    throw Error(ErrorKind::Failed, fmt::format("cannot create tables in the target: {}", error.what()),
                error.hint().empty() ? dialect_.create_hint : error.hint(), error.code());
  }
}

void Store::uninstall() {
  for (const char* name : {"format", "tables", "streams", "rejects", "runs"})
    session_.execute("DROP TABLE " + own(name));
  session_.execute("DROP TABLE IF EXISTS " + own("known_ids"));
  format_ = 0;
}

void Store::remove_table(const std::string& table_id) {
  for (const char* name : {"tables", "streams", "rejects", "runs"}) {
    session_.execute(fmt::format("DELETE FROM {} WHERE table_id = {}", own(name), session_.text_literal(table_id)));
  }
}

std::vector<StoredTable> Store::tables() {
  std::vector<StoredTable> tables;
  if (format() == 0) return tables;
  for (TextRow& row : session_.query(fmt::format("SELECT t.table_id, t.definition, s.epoch FROM {} t JOIN {} s ON "
                                                 "s.table_id = t.table_id AND s.part = 0",
                                                 own("tables"), own("streams")))) {
    tables.push_back({std::move(row[0]), std::move(row[1]), std::stoll(row[2])});
  }
  return tables;
}

void Store::put_table(const std::string& table_id, const std::string& definition) {
  session_.defer(fmt::format("DELETE FROM {0} WHERE table_id = {1}; INSERT INTO {0} VALUES ({1}, {2})", own("tables"),
                             session_.text_literal(table_id), session_.text_literal(definition)));
}

std::vector<StoredStream> Store::streams(const std::string& table_id) {
  std::vector<StoredStream> streams;
  if (format() == 0) return streams;
  for (TextRow& row :
       session_.query(fmt::format("SELECT part, epoch, checkpoint FROM {} WHERE table_id = {} AND part >= 0 ORDER BY 1",
                                  own("streams"), session_.text_literal(table_id)))) {
    streams.push_back({std::stoi(row[0]), std::stoll(row[1]), std::move(row[2])});
  }
  return streams;
}

std::map<std::string, Standing> Store::standings(const std::map<std::string, TableName>& tables) {
  const auto id = [this](const auto& entry) { return session_.text_literal(entry.first); };
  const auto look = [&](const auto& entry) {
    return fmt::format("WHEN {} THEN (SELECT 1 FROM {} LIMIT 1)", id(entry), session_.quote_table(entry.second));
  };
  std::map<std::string, Standing> standings;
  for (TextRow& row :
       session_.query(fmt::format("SELECT table_id, CASE table_id {} END, part, epoch, checkpoint FROM {} WHERE "
                                  "table_id IN ({}) AND part >= 0 "
                                  "ORDER BY part",
                                  joined(tables, " ", look), own("streams"), joined(tables, ", ", id)))) {
    standings[row[0]].holds_rows = !row[1].empty();
    standings[row[0]].streams.push_back({std::stoi(row[2]), std::stoll(row[3]), std::move(row[4])});
  }
  return standings;
}

bool Store::add_stream(const std::string& table_id, int part, std::int64_t epoch) {
  try {
    session_.execute(fmt::format("INSERT INTO {} VALUES ({}, {}, {}, NULL)", own("streams"),
                                 session_.text_literal(table_id), part, epoch));
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused) throw;
    return false;
  }
}

bool Store::advance_stream(const std::string& table_id, int part, std::int64_t epoch) {
  return session_.execute(fmt::format("UPDATE {} SET epoch = epoch + 1 WHERE {} AND epoch = {}", own("streams"),
                                      stream_condition(table_id, part), epoch)) == 1;
}

void Store::put_checkpoint(const std::string& table_id, int part, const std::string& checkpoint) {
  session_.defer(fmt::format("UPDATE {} SET checkpoint = {} WHERE {}", own("streams"),
                             session_.literal(Value::of_blob(checkpoint), Type::of(Kind::Bytes)),
                             stream_condition(table_id, part)));
}

void Store::remove_stream(const std::string& table_id, int part) {
  session_.defer(fmt::format("DELETE FROM {} WHERE {}", own("streams"), stream_condition(table_id, part)));
}

std::string Store::annex(const std::string& table_id) {
  const TextRows rows =
      session_.query(fmt::format("SELECT checkpoint FROM {} WHERE {}", own("streams"), stream_condition(table_id, -1)));
  return rows.empty() ? "" : rows[0][0];
}

void Store::put_annex(const std::string& table_id, const std::string& bytes) {
  remove_stream(table_id, -1);
  if (bytes.empty()) return;
  session_.defer(fmt::format("INSERT INTO {} VALUES ({}, -1, 0, {})", own("streams"), session_.text_literal(table_id),
                             session_.literal(Value::of_blob(bytes), Type::of(Kind::Bytes))));
}

void Store::remove_rejects(const std::string& table_id, std::span<const std::string> keys) {
  if (keys.empty()) return;
  session_.defer(fmt::format(
      "DELETE FROM {} WHERE table_id = {} AND row_key IN ({})", own("rejects"), session_.text_literal(table_id),
      joined(keys, ", ", [this](const std::string& key) { return session_.text_literal(key); })));
}

std::uint64_t Store::count_rejects(const std::string& table_id) {
  return std::stoull(session_.query(fmt::format("SELECT count(*) FROM {} WHERE table_id = {}", own("rejects"),
                                                session_.text_literal(table_id)))[0][0]);
}

void Store::add_rejects(const std::string& table_id, std::span<const Reject> rejects) {
  Batch batch(rejects_.columns.size());
  Conversion to_time(Type::of(Kind::TimestampTz), dialect_.time);
  for (const Reject& reject : rejects) {
    const std::span<Value> row = batch.add_row();
    size_t cell = 0;
    for (const std::string* text : {&table_id, &reject.table, &reject.key, &reject.values, &reject.cause}) {
      row[cell++] = Value::of_text(*text);
    }
    row[cell] = Value::of_integer(reject.time);
    to_time.apply(row[cell], batch.arena());
    row[cell + 1] = Value::of_integer(++last_reject_id_);
  }
  target_.write({.table = &rejects_, .columns = rejects_.columns}, Operation::Insert, batch.rows());
}

void Store::clear_rejects(const std::string& table_id) {
  session_.defer(fmt::format("DELETE FROM {} WHERE table_id = {}", own("rejects"), session_.text_literal(table_id)));
}

void Store::list_rejects(const std::function<void(const Reject&)>& visit) {
  if (format() == 0) return;
  Conversion from_time(dialect_.time, Type::of(Kind::TimestampTz));
  target_.read({.table = &rejects_, .columns = rejects_.columns}, [&](Batch& batch) {
    for (size_t i = 0; i < batch.size(); ++i) {
      const std::span<Value> row = batch[i];
      const auto text = [&](size_t cell) { return std::string(row[cell].bytes()); };
      from_time.apply(row[5], batch.arena());
      visit({text(1), text(2), text(3), text(4), row[5].integer()});
    }
  });
}

std::map<std::string, std::uint64_t> Store::count_rejects() {
  std::map<std::string, std::uint64_t> counts;
  for (const TextRow& row : session_.query("SELECT table_id, count(*) FROM " + own("rejects") + " GROUP BY table_id")) {
    counts[row[0]] = std::stoull(row[1]);
  }
  return counts;
}

void Store::add_runs(std::span<const StoredRun> runs, size_t kept) {
  const auto tuple = [this](const StoredRun& run) {
    return fmt::format("({}, {}, {})", session_.text_literal(run.table_id), run.started,
                       session_.text_literal(run.outcome));
  };
  const auto id = [this](const StoredRun& run) { return session_.text_literal(run.table_id); };
  session_.defer(fmt::format(
      "DELETE FROM {0} WHERE started = {3} AND table_id IN ({4}); INSERT INTO {0} VALUES {1}; DELETE FROM {0} WHERE "
      "(table_id, started) IN (SELECT table_id, started FROM (SELECT "
      "table_id, started, ROW_NUMBER() OVER (PARTITION BY table_id ORDER BY started DESC) AS n FROM {0}) ranked WHERE "
      "n > {2})",
      own("runs"), joined(runs, ", ", tuple), kept, runs[0].started, joined(runs, ", ", id)));
}

std::vector<StoredRun> Store::runs() {
  std::vector<StoredRun> runs;
  for (TextRow& row :
       session_.query("SELECT table_id, started, outcome FROM " + own("runs") + " ORDER BY started DESC")) {
    runs.push_back({std::move(row[0]), std::stoll(row[1]), std::move(row[2])});
  }
  return runs;
}

}  // namespace syncline::sql
