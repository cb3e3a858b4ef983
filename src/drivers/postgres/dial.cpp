#include "drivers/postgres/dial.h"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <cstdlib>

#include "base/error.h"
#include "drivers/postgres/errors.h"
#include "drivers/sql/clauses.h"

namespace syncline::postgres {
namespace {

using Parameters = std::vector<std::pair<std::string, std::string>>;

// Text forms must not depend on the server's defaults, a long copy must not meet a time-out meant for an application,
// and row security must be an error where it would hide rows.
constexpr auto kSettings =
    "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL lock_timeout = 0;"
    "SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = iso_8601; SET LOCAL TimeZone = 'UTC';"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C';"
    "SET LOCAL xmloption = content; SET LOCAL array_nulls = on; SET LOCAL quote_all_identifiers = off;"
    "SET LOCAL row_security = off; SET LOCAL jit = off; SET LOCAL synchronize_seqscans = off;";

void check_parameter_names(const Address& address) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> known(PQconninfoParse("", nullptr),
                                                                             PQconninfoFree);
  for (const auto& [name, value] : address.parameters) {
    const PQconninfoOption* option = known.get();
    while (option->keyword != nullptr && name != option->keyword) ++option;
    if (option->keyword == nullptr) {
      throw Error(ErrorKind::Usage, fmt::format("the address has an unknown parameter, {}", name),
                  "Use libpq's parameters, such as sslmode, sslrootcert or connect_timeout.");
    }
  }
}

// Later entries win, and libpq ignores empty ones.
Parameters parameters_of(const Address& address) {
  Parameters all = {{"fallback_application_name", "syncline"},
                    {"connect_timeout", std::getenv("PGCONNECT_TIMEOUT") == nullptr ? "20" : ""},
                    {"keepalives_idle", "30"},
                    {"keepalives_interval", "10"},
                    {"keepalives_count", "6"},
                    {"host", sql::joined(address.hosts, ",", [](const auto& host) { return host.name; })},
                    {"port", sql::joined(address.hosts, ",", [](const auto& host) { return host.port; })},
                    {"user", address.user},
                    {"password", address.password},
                    {"dbname", address.path}};
  all.insert(all.end(), address.parameters.begin(), address.parameters.end());
  if (address.tunnel_port != 0) {  // the host's name still serves for its certificate
    all.emplace_back("hostaddr", "127.0.0.1");
    all.emplace_back("port", std::to_string(address.tunnel_port));
  }
  all.emplace_back("client_encoding", "UTF8");
  return all;
}

}  // namespace

Handle dial(const Address& address, bool replicates) {
  check_parameter_names(address);
  Parameters parameters = parameters_of(address);
  if (replicates) parameters.emplace_back("replication", "database");
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : parameters) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  Handle handle(PQconnectdbParams(names.data(), values.data(), 0), PQfinish);
  PQsetNoticeProcessor(handle.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  if (PQstatus(handle.get()) == CONNECTION_OK) return handle;
  // libpq gives no code here, so ask whether the server takes connections at all, and then for the code.
  const std::string message = first_line(PQerrorMessage(handle.get()));
  const PGPing ping = PQpingParams(names.data(), values.data(), 0);
  if (ping == PQPING_NO_ATTEMPT) throw Error(ErrorKind::Usage, message, "Check the address's parameters.");
  if (ping != PQPING_OK) {
    throw Error(ErrorKind::Transient, message, "Check the host and port, and that the server is running.");
  }
  PQsetErrorVerbosity(handle.get(), PQERRORS_SQLSTATE);
  PQreset(handle.get());
  PQsetErrorVerbosity(handle.get(), PQERRORS_DEFAULT);
  if (PQstatus(handle.get()) == CONNECTION_OK) return handle;
  if (std::string_view(PQerrorMessage(handle.get())).ends_with(" 53300\n"))
    throw Error(ErrorKind::Transient, message, "The server has no connection to spare.");
  throw Error(ErrorKind::Failed, message,
              "Check the user, database and sslmode. The password comes from the address, PGPASSWORD or ~/.pgpass.");
}

std::string settings_for(const pg_conn* handle) {
  std::string settings = kSettings;
  // Such a database may hold any bytes. Unchecked, a bad one rejects its row and not the whole read.
  const char* encoding = PQparameterStatus(handle, "server_encoding");
  if (encoding != nullptr && std::string_view(encoding) == "SQL_ASCII")
    settings += "SET LOCAL client_encoding = 'SQL_ASCII';";
  if (PQserverVersion(handle) >= 170000) settings += "SET LOCAL transaction_timeout = 0;";
  return settings;
}

}  // namespace syncline::postgres
