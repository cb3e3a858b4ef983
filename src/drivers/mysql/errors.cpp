#include "drivers/mysql/errors.h"

#include <errmsg.h>
#include <mysqld_error.h>

namespace syncline::mysql {

Error server_error(unsigned code, std::string_view sqlstate, const std::string& message) {
  constexpr unsigned kCheckViolated = 3819;  // MySQL's; MariaDB's has class 23
  constexpr unsigned kIdleTimeout = 4031;    // MySQL's; MariaDB has another error with this number, of class HY too
  const auto as = [&](ErrorKind kind, const char* hint = "") {
    return Error(kind, message, hint, std::to_string(code));
  };
  switch (code) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST: return as(ErrorKind::Transient, "Check the host and port, and that the server is running.");
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_MALFORMED_PACKET:
    case ER_CON_COUNT_ERROR:
    case ER_CONNECTION_KILLED:
    case ER_QUERY_INTERRUPTED:
    case ER_TABLE_DEF_CHANGED:
    case ER_NEED_REPREPARE:
    case ER_NO_SUCH_TABLE:  // it went after the catalogue was read
    case kIdleTimeout: return as(ErrorKind::Transient);
    case ER_LOCK_DEADLOCK: return {ErrorKind::Transient, message, "", kDeadlock};
    case CR_SSL_CONNECTION_ERROR:
      return as(ErrorKind::Transient, "Check ssl-mode, ssl-ca and the server's certificate.");
    case ER_TABLE_EXISTS_ERROR:  // it came after the catalogue was read
    case ER_LOCK_WAIT_TIMEOUT: return as(ErrorKind::Contended);
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
      return as(ErrorKind::Failed, "Check the user. The password comes from the address, MYSQL_PWD or ~/.my.cnf.");
    case ER_BAD_DB_ERROR: return as(ErrorKind::Failed, "Check the database's name, or create it first.");
    case ER_DISK_FULL:
    case ER_RECORD_FILE_FULL:
      return as(ErrorKind::Failed, "Free some space on the server's disk, then run the command again.");
    case ER_OPTION_PREVENTS_STATEMENT: return as(ErrorKind::Failed, "The target must be a database that takes writes.");
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_INVALID_CHARACTER_STRING:
    case ER_NO_PARTITION_FOR_GIVEN_VALUE:
    case ER_TOO_BIG_ROWSIZE:
    case ER_SIGNAL_EXCEPTION:
    case WARN_DATA_TRUNCATED:
    case kCheckViolated: return as(ErrorKind::Refused);
    default: break;
  }
  if (sqlstate.starts_with("08")) return as(ErrorKind::Transient);
  return as(sqlstate.starts_with("22") || sqlstate.starts_with("23") ? ErrorKind::Refused : ErrorKind::Failed);
}

}  // namespace syncline::mysql
