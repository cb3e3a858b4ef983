#pragma once

#include <map>

#include "drivers/mysql/binlog_rows.h"

namespace syncline::mysql {

// A place in the binary log is a file's number and an offset in one, so that places compare as numbers.
constexpr unsigned kOffsetBits = 40;
std::uint64_t place_of(std::string_view file, std::uint64_t offset);
constexpr std::uint64_t offset_of(std::uint64_t place) { return place & ((std::uint64_t{1} << kOffsetBits) - 1); }

// The events of MySQL's and MariaDB's binary logs, in order and apart from any socket.
class Binlog {
 public:
  Binlog(LoggedDatabase database, std::uint64_t start)
      : database_(std::move(database)), rows_(database_), place_(start) {}
  Binlog(const Binlog&) = delete;
  Binlog& operator=(const Binlog&) = delete;
  ~Binlog() = default;

  // What it does not understand becomes a doubt. Throws Garbled if the bytes are no event at all.
  void take(std::string_view event, LogSink& sink);

  // After the last event.
  [[nodiscard]] std::uint64_t place() const { return place_; }
  // Tells the present file from another of its name; 0 until its first event has come.
  [[nodiscard]] std::uint64_t birth() const { return birth_; }
  [[nodiscard]] const LoggedTransaction& transaction() const { return transaction_; }

  // An XA transaction that has been prepared.
  struct Prepared {
    std::uint64_t start = 0;
    std::string xid;
    Ticket end = 0;  // of its XA COMMIT or XA ROLLBACK
    bool is_rolled_back = false;
  };
  std::map<Ticket, Prepared> prepared;

 private:
  std::string_view checked(std::string_view event, std::uint8_t type);
  void dispatch(std::uint8_t type, unsigned flags, ByteReader body, LogSink& sink);
  void take_query(ByteReader body, bool is_compressed, LogSink& sink);
  void take_rows(std::uint8_t type, ByteReader body, LogSink& sink);
  void take_prepare(ByteReader body);
  void take_payload(ByteReader body, LogSink& sink);
  void end_xa(const std::string& xid, bool commits, LogSink& sink);
  void doubt_all(const std::string& reason, LogSink& sink) const;

  const LoggedDatabase database_;
  BinlogRows rows_;
  std::uint64_t place_;
  std::uint64_t birth_ = 0;
  bool has_checksums_ = false;
  LoggedTransaction transaction_;
};

}  // namespace syncline::mysql
