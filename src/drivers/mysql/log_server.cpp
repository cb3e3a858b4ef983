#include "drivers/mysql/log_server.h"

#include <fmt/core.h>
#include <mysql.h>
// It needs the header above.
#include <mariadb_rpl.h>

#include <random>

#include "base/clock.h"
#include "base/error.h"
#include "base/strings.h"
#include "drivers/mysql/binlog.h"
#include "drivers/mysql/types.h"

namespace syncline::mysql {
namespace {

constexpr unsigned kSilenceSeconds = 60;

bool is_mariadb(const Connection& connection) { return connection.facts().engine == kMariadb; }

}  // namespace

sql::TextRow LogServer::status() {
  const bool is_renamed = !is_mariadb(connection_) && mysql_get_server_version(connection_.handle()) >= 80200;
  const sql::TextRows rows = connection_.query(is_renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty()) throw Error(ErrorKind::Failed, "the binary log is off");
  return rows[0];
}

std::vector<ChangeLog::Lack> LogServer::lacks() {
  const bool mariadb = is_mariadb(connection_);
  const sql::TextRow row =
      connection_.query(mariadb ? "SELECT @@log_bin, @@global.binlog_format, @@log_slave_updates OR (@@gtid_slave_pos "
                                  "= '' AND NOT EXISTS (SELECT 1 FROM "
                                  "information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME IN ('SLAVE_RUNNING', "
                                  "'WSREP_CONNECTED') AND VARIABLE_VALUE = 'ON')), 1"
                                : "SELECT @@log_bin, @@global.binlog_format, /*!80026 @@log_replica_updates OR */ 0 OR "
                                  "VERSION() < '8.0.26', @@binlog_order_commits")[0];
  std::vector<ChangeLog::Lack> lacks;
  const auto at_start = [](const char* line) {
    return fmt::format("put {} under [mysqld] in my.cnf, and restart the server.", line);
  };
  if (row[0] != "1") lacks.push_back({"log_bin is off", at_start("log-bin")});
  if (row[1] != "ROW") {
    lacks.push_back(
        {"binlog_format is " + row[1],
         mariadb
             ? "SET GLOBAL binlog_format = ROW; put binlog-format=ROW in my.cnf too, and let the application reconnect."
             : "SET PERSIST binlog_format = ROW; then let the application reconnect."});
  }
  if (row[0] == "1" && row[2] != "1")
    lacks.push_back(
        {"it would not log what it replicates", at_start(mariadb ? "log-slave-updates" : "log-replica-updates")});
  if (row[3] != "1") lacks.push_back({"binlog_order_commits is off", "SET PERSIST binlog_order_commits = ON;"});
  std::string grants;
  for (const sql::TextRow& each : connection_.query("SHOW GRANTS"))
    grants += each[0].find(" ON *.* ") == std::string::npos ? "" : each[0];
  const auto has = [&](const char* privilege) {
    return grants.find(privilege) != std::string::npos || grants.find("ALL PRIVILEGES") != std::string::npos;
  };
  if (!has("REPLICATION SLAVE") || !(has("REPLICATION CLIENT") || has("BINLOG MONITOR"))) {
    lacks.push_back(
        {"the user may not replicate",
         fmt::format("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {};", connection_.facts().account)});
  } else if (row[0] == "1") {
    const sql::TextRow filters = status();
    const auto lists = [&](const std::string& names) {
      return std::ranges::count(split(names, ','), connection_.facts().database) > 0;
    };
    if (filters[2].empty() ? lists(filters[3]) : !lists(filters[2]))
      lacks.push_back({"the binary log leaves this database out",
                       "change binlog-do-db or binlog-ignore-db in my.cnf, and restart the server."});
  }
  return lacks;
}

std::uint64_t LogServer::place(const std::string& file, const std::string& offset) {
  base_name_ = file.substr(0, file.rfind('.'));
  return place_of(file, std::stoull(offset));
}

std::string LogServer::file_of(std::uint64_t place) const {
  return fmt::format("{}.{:06}", base_name_, place >> kOffsetBits);
}

std::uint64_t LogServer::end() {
  const sql::TextRow row = status();
  return place(row[0], row[1]);
}

std::map<std::uint64_t, std::uint64_t> LogServer::files() {
  std::map<std::uint64_t, std::uint64_t> sizes;
  for (const sql::TextRow& row : connection_.query("SHOW BINARY LOGS")) sizes[place(row[0], "0")] = std::stoull(row[1]);
  return sizes;
}

// A transaction holds its GTID, or counts as anonymous, from before it is logged until it has committed.
std::uint64_t LogServer::open_transactions() {
  const std::uint64_t owned = std::ranges::count(connection_.query("SELECT @@global.gtid_owned")[0][0], '#');
  return owned +
         std::stoull(connection_.query("SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'").at(0)[1]);
}

// MariaDB says where a snapshot stands. MySQL would only under a lock that stops all writers, but it commits in the
// order of its log.
LogServer::Window LogServer::around(const std::function<void()>& begin, int most_tries) {
  if (is_mariadb(connection_)) {
    begin();
    const sql::TextRows rows = connection_.query("SHOW STATUS LIKE 'binlog\\_snapshot\\_%'");
    const std::uint64_t exact = place(rows.at(0)[1], rows.at(1)[1]);
    return {exact, 0, exact};
  }
  for (int tries = 1;; ++tries) {
    Window window{end(), open_transactions()};
    begin();
    window.after = end();
    if (tries == most_tries || (window.open == 0 && window.before == window.after)) return window;
  }
}

std::uint64_t LogServer::settled_place(Cancellation& cancellation) {
  if (is_mariadb(connection_)) return UINT64_MAX;  // the snapshot's own will do
  const std::uint64_t settled = end();
  for (const Stopwatch watch; watch.seconds() < 60; cancellation.sleep(std::chrono::milliseconds(2))) {
    const sql::TextRows since =
        connection_.query(fmt::format("SHOW BINLOG EVENTS IN {} FROM {} LIMIT 20000",
                                      connection_.text_literal(file_of(settled)), offset_of(settled)));
    const auto is = [](const char* type) {
      return [type](const sql::TextRow& row) { return row[2].find(type) != std::string::npos; };
    };
    if (std::ranges::any_of(since, is("Rotate")) ||
        std::cmp_less_equal(open_transactions(), std::ranges::count_if(since, is("Gtid"))))
      return settled;
  }
  throw Error(ErrorKind::Transient, "a transaction in the source has been committing for a minute");
}

// Heartbeats let each side notice that the other has gone. A server ends the stream of an earlier reader with our id.
LogStream::LogStream(const Address& address, Cancellation& cancellation, const std::string& file, std::uint64_t offset)
    : connection_(address, cancellation, kSilenceSeconds) {
  connection_.execute(
      "SET @master_binlog_checksum = @@global.binlog_checksum, @source_binlog_checksum = @@global.binlog_checksum,"
      " @master_heartbeat_period = 2000000000, @source_heartbeat_period = 2000000000, @mariadb_slave_capability = 4");
  const std::unique_ptr<MARIADB_RPL, void (*)(MARIADB_RPL*)> request(mariadb_rpl_init(connection_.handle()),
                                                                     mariadb_rpl_close);
  if (!request) connection_.fail();
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_FILENAME, file.c_str(), file.size());
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_START, static_cast<unsigned long>(offset));
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_SERVER_ID, std::random_device()() | 0x40000000U);
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_FLAGS, 0U);
  if (mariadb_rpl_open(request.get()) != 0) connection_.fail();
}

// The library's own parser knows only MariaDB's events.
std::string_view LogStream::next() {
  MYSQL* handle = connection_.handle();
  const unsigned long size = mysql_net_read_packet(handle);
  if (size == packet_error) connection_.fail();
  const auto* bytes = reinterpret_cast<const char*>(handle->net.read_pos);
  if (size == 0 || bytes[0] != 0)
    throw Error(ErrorKind::Transient, "the server has ended the stream of its binary log");
  return {bytes + 1, size - 1};
}

}  // namespace syncline::mysql
