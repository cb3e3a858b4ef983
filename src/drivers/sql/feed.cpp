#include "drivers/sql/feed.h"

#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/sql/clauses.h"

namespace syncline::sql {

std::vector<std::string> registry_statements(const Session& session, const std::string& table_options) {
  const std::string capture = own_table(session, "capture");
  return {fmt::format("CREATE TABLE IF NOT EXISTS {} (reader_id varchar(32) NOT NULL PRIMARY KEY, tag bigint NOT NULL, "
                      "table_schema text NOT NULL, table_name text NOT NULL, target_address text NOT NULL, "
                      "target_database text NOT NULL, receipt text NOT NULL, expires bigint NOT NULL){}",
                      own_table(session, "readers"), table_options),
          fmt::format("CREATE TABLE IF NOT EXISTS {} (version integer NOT NULL PRIMARY KEY, serial bigint NOT NULL, "
                      "origin integer){}",
                      capture, table_options),
          fmt::format(
              "INSERT INTO {0} SELECT * FROM (SELECT {1} AS version, 0 AS serial, 0 AS origin) one WHERE NOT EXISTS "
              "(SELECT 1 FROM {0})",
              capture, kHistoryVersion)};
}

std::vector<Column> entry_columns(const Watch& watch, bool with_details) {
  std::vector<Column> columns = watch.key;
  for (const char* name : {"_syncline_time", "_syncline_origin"}) {
    if (with_details) columns.push_back({.name = name, .type = {.kind = Kind::Integer, .base = "bigint"}});
  }
  return columns;
}

std::vector<Reader> SqlFeed::readers() {
  std::vector<Reader> readers;
  if (!is_installed()) return readers;
  for (TextRow& row :
       look(fmt::format("SELECT r.*, c.version FROM {} c LEFT JOIN {} r ON 1 = 1", own("capture"), own("readers")))) {
    if (std::stoi(row.back()) > kHistoryVersion) {
      throw Error(ErrorKind::Failed,
                  fmt::format("the source's change history has format {}, and this release knows only up to {}",
                              row.back(), kHistoryVersion),
                  "Upgrade Syncline.");
    }
    if (!row[0].empty())
      readers.push_back({row[0], std::stoll(row[1]), {row[2], row[3]}, row[4], row[5], row[6], std::stoll(row[7])});
  }
  return readers;
}

void SqlFeed::enrol(std::span<const Reader> readers) {
  const auto text = [this](const std::string& value) { return session_.text_literal(value); };
  if (readers.empty()) return;
  write(joined(readers, ";", [&](const Reader& reader) {
    return fmt::format(
        "DELETE FROM {0} WHERE reader_id = {1}; INSERT INTO {0} VALUES ({1}, {2}, {3}, {4}, {5}, {6}, "
        "{7}, {8})",
        own("readers"), text(reader.id), reader.tag, text(reader.table.schema), text(reader.table.name),
        text(reader.target_address), text(reader.target_database), text(reader.receipt), reader.expires);
  }));
}

void SqlFeed::dismiss(std::span<const Reader> readers) {
  if (readers.empty()) return;
  write(fmt::format("DELETE FROM {} WHERE reader_id IN ({})", own("readers"),
                    joined(readers, ", ", [this](const Reader& reader) { return session_.text_literal(reader.id); })));
}

void SqlFeed::renew(std::span<const Renewal> renewals) {
  if (renewals.empty()) return;
  write(joined(renewals, ";", [this](const Renewal& renewal) {
    const Reader& reader = renewal.reader;
    return fmt::format("UPDATE {0} SET receipt = {1}, expires = {2} WHERE reader_id = {3} AND receipt IN ({1}, {4})",
                       own("readers"), session_.text_literal(reader.receipt), reader.expires,
                       session_.text_literal(reader.id), session_.text_literal(renewal.former_receipt));
  }));
}

void SqlFeed::purge(std::span<const Purge> purges) {
  if (purges.empty()) return;
  std::map<std::string, std::vector<Tag>> by_condition;  // a statement may read the whole history
  for (const Purge& purge : purges)
    by_condition[joined(purge.positions, "", [this](const std::string& at) { return " AND " + before(at); })].push_back(
        purge.tag);
  write(joined(by_condition, ";", [this](const auto& entry) {
    return fmt::format("DELETE FROM {} WHERE tag IN ({}){}", own("changes"), fmt::join(entry.second, ", "),
                       entry.first);
  }));
}

std::set<Tag> SqlFeed::changed(const std::vector<Tag>& tags, const std::string& from) {
  std::set<Tag> found;
  if (tags.empty()) return found;
  const std::string list = fmt::to_string(fmt::join(tags, ", "));
  for (const TextRow& row : look(fmt::format("SELECT DISTINCT tag FROM ({}) e", entries(list, from, ""))))
    found.insert(std::stoll(row[0]));
  return found;
}

void SqlFeed::note_operation(Tally& tally, std::string_view operation) {
  tally.truncated = tally.truncated || operation == "T";
  tally.cascaded = tally.cascaded || operation == "R";
  tally.unknown = tally.unknown || operation == "C";
}

Tally SqlFeed::tally(Tag tag, const std::string& from, const std::string& to) {
  Tally tally{.lost = !to.empty() && !precedes(to, position())};
  for (const TextRow& row : look(fmt::format("SELECT operation, sum(size), sum(moment) FROM ({}) e GROUP BY operation",
                                             entries(std::to_string(tag), from, to)))) {
    tally.witness.entries += std::stoull(row[1]);
    tally.witness.sum += std::stoull(row[2]);
    note_operation(tally, row[0]);
  }
  return tally;
}

std::int64_t SqlFeed::serial_of(const std::string& position) {
  return parse_number<std::int64_t>(std::string_view(position).substr(0, position.find(':'))).value_or(0);
}

bool SqlFeed::precedes(const std::string& first, const std::string& second) const {
  return serial_of(first) <= serial_of(second);
}

std::string SqlFeed::before(const std::string& position) const {
  return fmt::format("serial <= {}", serial_of(position));
}

std::string SqlFeed::between(const std::string& from, const std::string& to) const {
  return fmt::format("serial > {}{}", serial_of(from), to.empty() ? "" : " AND " + before(to));
}

}  // namespace syncline::sql
