#include "drivers/postgres/errors.h"

#include <libpq-fe.h>

#include <algorithm>
#include <array>

namespace syncline::postgres {
namespace {

struct Meaning {
  std::string_view prefix;  // of the SQLSTATE
  ErrorKind kind;
  const char* hint = "";
};

// The first match counts. The codes are those of the manual's appendix "PostgreSQL Error Codes".
constexpr std::array<Meaning, 17> kMeanings{{
    {"08", ErrorKind::Transient},
    {"22", ErrorKind::Refused},
    {"23", ErrorKind::Refused},
    {"25006", ErrorKind::Failed, "The target is read-only. Name a database that takes writes."},
    {"25P03", ErrorKind::Transient},
    {"40", ErrorKind::Transient},
    {"42703", ErrorKind::Transient},  // a column or table went after the catalogue was read
    {"42P01", ErrorKind::Transient},
    {"44", ErrorKind::Refused},
    {"53100", ErrorKind::Failed, "Free some space on the server's disk, then run the command again."},
    {"53300", ErrorKind::Transient},
    {"54000", ErrorKind::Refused},
    {"54001", ErrorKind::Refused},
    {"55P03", ErrorKind::Contended},
    {"57014", ErrorKind::Transient},
    {"57P", ErrorKind::Transient},
    {"P0", ErrorKind::Refused},
}};

}  // namespace

Error server_error(const pg_result* result) {
  const std::string code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string message = primary == nullptr ? "PostgreSQL error " + code : primary;
  const auto* meaning = std::ranges::find_if(kMeanings, [&](const Meaning& m) { return code.starts_with(m.prefix); });
  if (meaning == kMeanings.end()) return {ErrorKind::Failed, message, "", code};
  return {meaning->kind, message, meaning->hint, code == "40P01" ? kDeadlock : code};
}

std::string first_line(std::string_view message) { return std::string(message.substr(0, message.find('\n'))); }

}  // namespace syncline::postgres
