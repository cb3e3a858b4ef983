#include "drivers/postgres/stream.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <sstream>
#include <thread>

#include "base/byte_reader.h"
#include "data/temporal.h"
#include "drivers/postgres/big_endian.h"
#include "drivers/postgres/errors.h"

namespace syncline::postgres {
namespace {

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

}  // namespace

Lsn parse_lsn(std::string_view text) {
  std::uint32_t high = 0;
  std::uint32_t low = 0;
  const char* slash = std::from_chars(text.begin(), text.end(), high, 16).ptr;
  if (slash != text.end()) std::from_chars(slash + 1, text.end(), low, 16);
  return Lsn{high} << 32U | low;
}

std::string lsn_text(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32U, lsn & UINT32_MAX); }

Stream::Stream(const Address& address, Cancellation& cancellation)
    : cancellation_(cancellation), handle_(dial(address, true)), data_(nullptr, PQfreemem) {
  hook_.emplace(cancellation, [socket = PQsocket(handle_.get())] { ::shutdown(socket, SHUT_RDWR); });
  std::string settings = settings_for(handle_.get());
  for (size_t at = 0; (at = settings.find(" LOCAL", at)) != std::string::npos;) settings.erase(at, 6);
  // The last keeps a slot from being held for a client that has vanished.
  settings +=
      "SET lock_timeout = '60s'; SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET "
      "tcp_keepalives_count = 3";
  const int version = PQserverVersion(handle_.get());
  if (version >= 140000) settings += "; SET idle_session_timeout = 0";
  // Up to 14.1, and in the older branches' releases of that time, this connection takes one statement at a time.
  std::istringstream statements(settings);
  for (std::string each; std::getline(statements, each, version < 140002 ? ';' : '\0');) command(each);
}

void Stream::fail() {
  cancellation_.check();
  const Result result(PQstatus(handle_.get()) == CONNECTION_OK ? PQgetResult(handle_.get()) : nullptr, PQclear);
  if (result && PQresultErrorField(result.get(), PG_DIAG_SQLSTATE) != nullptr) throw server_error(result.get());
  throw Error(ErrorKind::Transient,
              "the replication connection to PostgreSQL was lost: " + first_line(PQerrorMessage(handle_.get())));
}

std::string Stream::command(const std::string& text) {
  const Result result(PQexec(handle_.get(), text.c_str()), PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status == PGRES_TUPLES_OK) return PQgetvalue(result.get(), 0, 1);
  if (status == PGRES_COMMAND_OK || status == PGRES_COPY_BOTH) return "";
  cancellation_.check();
  if (PQresultErrorField(result.get(), PG_DIAG_SQLSTATE) != nullptr) throw server_error(result.get());
  fail();
}

Lsn Stream::make_temporary_slot(const std::string& name) {
  return parse_lsn(
      command(fmt::format("CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput NOEXPORT_SNAPSHOT", name)));
}

void Stream::start(const std::string& slot, Lsn from, bool binary) {
  command(fmt::format("START_REPLICATION SLOT {0} LOGICAL {1} (proto_version '1', publication_names '{0}'{2})", slot,
                      lsn_text(from), binary ? ", binary 'true'" : ""));
}

std::optional<Stream::Message> Stream::next(int wait_milliseconds) {
  if (since_report_.seconds() > 1) report(0, false);
  char* data = nullptr;
  int size = 0;
  while ((size = PQgetCopyData(handle_.get(), &data, 1)) == 0) {
    pollfd socket{.fd = PQsocket(handle_.get()), .events = POLLIN};
    // The server sends each message by itself, and waking for each costs both sides more than reading it.
    if (burst_ > 2000 && ::poll(&socket, 1, 0) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (::poll(&socket, 1, wait_milliseconds) == 0) {
      burst_ = 0;
      return std::nullopt;
    }
    if (PQconsumeInput(handle_.get()) == 0) fail();
  }
  if (size < 0) fail();
  data_.reset(data);
  ++burst_;
  ByteReader reader({data, static_cast<size_t>(size)});
  if (reader.byte() == 'w') {
    reader.take(24);
    return Message{reader.rest()};
  }
  burst_ = 0;
  received_ = std::max(received_, reader.big(8));
  reader.take(8);
  if (reader.byte() != 0) report(0, false);
  return Message{.sent = received_};
}

void Stream::report(Lsn confirmed, bool asks) {
  std::array<char, 34> status{'r'};
  char* at = status.data() + 1;
  for (const Lsn each : {received_, confirmed, confirmed}) at = store(at, each);
  *store(at, temporal::now()) = asks ? 1 : 0;
  if (PQputCopyData(handle_.get(), status.data(), status.size()) != 1 || PQflush(handle_.get()) != 0) fail();
  since_report_ = {};
}

}  // namespace syncline::postgres
