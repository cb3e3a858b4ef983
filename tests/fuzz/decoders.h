#pragma once

#include <string>
#include <string_view>

#include "drivers/mysql/binlog.h"
#include "drivers/mysql/types.h"
#include "drivers/postgres/pgoutput.h"

// Feeds any bytes to the decoders of both logs. Each piece has a byte of length, and so most get past the framing.

namespace syncline::fuzz {

// Touches every byte, for the sanitizers.
struct Drain final : LogSink {
  std::uint64_t changes = 0;
  std::uint64_t doubts = 0;
  std::string last;

  void change(size_t /*table*/, Ticket /*ticket*/, Logged /*what*/, Row cells) override {
    ++changes;
    for (const Value& cell : cells) last = cell.has_bytes() ? cell.bytes() : "";
  }
  void doubt(size_t /*table*/, Ticket /*ticket*/, const std::string& /*reason*/) override { ++doubts; }
  void truncate(size_t /*table*/, Ticket /*ticket*/) override { ++doubts; }
};

inline LogReader reader_of(const Type& key, const Type& value) {
  const std::vector<Column> columns = {{.name = "k", .type = key}, {.name = "v", .type = value}};
  return {{.name = {"", "t"}, .columns = columns}, columns, {0}};
}

template <class Take>
void each_piece(std::string_view bytes, Take take) {
  while (!bytes.empty()) {
    const std::string piece(bytes.substr(1, static_cast<unsigned char>(bytes[0])));
    bytes.remove_prefix(1 + piece.size());
    take(piece);
  }
}

inline std::string binlog_event(std::string_view type_and_body) {
  std::string event = std::string(4, '\1') + type_and_body[0] + std::string(14, '\0');
  event += type_and_body.substr(1);
  event[9] = static_cast<char>(event.size());
  event[10] = static_cast<char>(event.size() >> 8U);
  return event;
}

// The first byte chooses a column's type, and its table map comes ready made.
inline Drain feed_binlog(std::string_view bytes) {
  using namespace std::string_view_literals;
  static constexpr std::array<std::pair<const char*, std::string_view>, 16> kTypes{
      {{"bigint unsigned", "\x08\x00"sv},
       {"double", "\x05\x01\x08"sv},
       {"decimal(30,11)", "\xf6\x02\x1e\x0b"sv},
       {"date", "\x0a\x00"sv},
       {"time(3)", "\x13\x01\x03"sv},
       {"datetime(6)", "\x12\x01\x06"sv},
       {"timestamp(1)", "\x11\x01\x01"sv},
       {"datetime", "\x0c\x00"sv},
       {"varchar(9)", "\x0f\x02\x09\x00"sv},
       {"binary(4)", "\xfe\x02\xfe\x04"sv},
       {"enum('a','b')", "\xfe\x02\xf7\x01"sv},
       {"set('a','b')", "\xfe\x02\xf8\x01"sv},
       {"bit(11)", "\x10\x02\x03\x01"sv},
       {"json", "\xf5\x01\x01"sv},
       {"point", "\xff\x01\x01"sv},
       {"uuid", "\xfe\x02\xfe\x10"sv}}};
  Drain drain;
  if (bytes.empty()) return drain;
  const auto& [name, logged] = kTypes.at(static_cast<unsigned char>(bytes[0]) % kTypes.size());
  const auto type = [](std::string_view native) {
    return mysql::describe_type(std::string(mysql::kMysql), std::string(native), "latin1_bin");
  };
  mysql::Binlog binlog({.name = "d", .subjects = {{reader_of(type("tinyint"), type(name))}}}, 4);
  binlog.take(binlog_event(std::string("\x13\0\0\0\0\0\0\0\0\1d\0\1t\0\2\1"sv).append(logged)), drain);
  each_piece(bytes.substr(1), [&](const std::string& piece) {
    try {
      binlog.take(piece.empty() ? piece : binlog_event(piece), drain);
    } catch (const Garbled&) {
      ++drain.doubts;
    }
  });
  return drain;
}

inline Drain feed_pgoutput(std::string_view bytes) {
  using namespace std::string_view_literals;
  static constexpr std::array<std::pair<Kind, const char*>, 10> kTypes{{{Kind::Decimal, "numeric"},
                                                                        {Kind::Decimal, "money"},
                                                                        {Kind::Float, "real"},
                                                                        {Kind::Date, "date"},
                                                                        {Kind::Time, "time"},
                                                                        {Kind::TimestampTz, "timestamptz"},
                                                                        {Kind::Uuid, "uuid"},
                                                                        {Kind::Json, "jsonb"},
                                                                        {Kind::Bytes, "bytea"},
                                                                        {Kind::Other, "inet"}}};
  Drain drain;
  if (bytes.empty()) return drain;
  const auto& [kind, base] = kTypes.at(static_cast<unsigned char>(bytes[0]) % kTypes.size());
  postgres::Pgoutput decoder({{reader_of(Type::of(Kind::Text), {.kind = kind, .base = base}), {0}}});
  decoder.decode("R\0\0\0\0\0t\0d\0\2\1k\0\0\0\0\0\0\0\0\0\0v\0\0\0\0\0\0\0\0\0"sv, {}, drain);
  each_piece(bytes.substr(1), [&](const std::string& piece) { decoder.decode(piece, {}, drain); });
  return drain;
}

}  // namespace syncline::fuzz
