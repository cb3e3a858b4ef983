#include "drivers/sql/store.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/error.h"
#include "data/conversion.h"

namespace syncline::sql {

Store::Store(Session& session, Target& target, StoreDialect dialect)
    : session_(session), target_(target), dialect_(std::move(dialect)), rejects_{.name = {"", "_syncline_rejects"}} {
  for (const char* name : {"table_id", "table_name", "row_key", "row_values", "cause"}) {
    rejects_.columns.push_back({.name = name, .type = {.kind = Kind::Text, .base = "text"}});
  }
  rejects_.columns.push_back({.name = "rejected_at", .type = dialect_.time});
}

std::string Store::own(std::string_view name) const {
  return session_.quote_table({"", fmt::format("{}{}", kOwnPrefix, name)});
}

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
    session_.execute(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}){}", own(name), columns, dialect_.table_options));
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
                                  "row_values {0} NOT NULL, cause {0} NOT NULL, rejected_at {1} NOT NULL",
                                  dialect_.text_type, dialect_.time_type));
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
  session_.execute(fmt::format("DELETE FROM {0} WHERE table_id = {1}; INSERT INTO {0} VALUES ({1}, {2})", own("tables"),
                               session_.text_literal(table_id), session_.text_literal(definition)));
}

std::vector<StoredStream> Store::streams(const std::string& table_id) {
  std::vector<StoredStream> streams;
  if (format() == 0) return streams;
  for (TextRow& row :
       session_.query(fmt::format("SELECT part, epoch, checkpoint FROM {} WHERE table_id = {} ORDER BY 1",
                                  own("streams"), session_.text_literal(table_id)))) {
    streams.push_back({std::stoi(row[0]), std::stoll(row[1]), std::move(row[2])});
  }
  return streams;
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
  session_.execute(fmt::format("UPDATE {} SET checkpoint = {} WHERE {}", own("streams"),
                               session_.literal(Value::of_blob(checkpoint), Type::of(Kind::Bytes)),
                               stream_condition(table_id, part)));
}

void Store::remove_stream(const std::string& table_id, int part) {
  session_.execute(fmt::format("DELETE FROM {} WHERE {}", own("streams"), stream_condition(table_id, part)));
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
  }
  target_.write({.table = &rejects_, .columns = rejects_.columns}, Operation::Insert, batch.rows());
}

void Store::clear_rejects(const std::string& table_id) {
  session_.execute(fmt::format("DELETE FROM {} WHERE table_id = {}", own("rejects"), session_.text_literal(table_id)));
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

}  // namespace syncline::sql
