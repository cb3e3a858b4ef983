#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/byte_reader.h"
#include "connector/change_log.h"
#include "drivers/postgres/wire.h"

namespace syncline::postgres {

// The messages of pgoutput's protocol 1 that come between Begin and Commit, apart from any socket.
class Pgoutput {
 public:
  struct Subject {
    LogReader reader;
    std::vector<std::uint32_t> relations;  // its own OID, or its partitions'
    // By where a transaction commits.
    std::uint64_t skips_before = 0;
    std::uint64_t keys_before = 0;
  };
  struct Transaction {
    Ticket ticket = 0;
    std::uint64_t commit = 0;
  };

  explicit Pgoutput(std::vector<Subject> all);

  // Whether every value that is needed can be read in its binary form.
  [[nodiscard]] bool takes_binary() const;
  // What it cannot read becomes a doubt. Gives whether the message is a change.
  bool decode(std::string_view message, const Transaction& transaction, LogSink& sink);

  std::vector<Subject> subjects;

 private:
  struct Field {
    char form = 'n';  // null, unchanged, text or binary
    std::string_view bytes;

    bool operator==(const Field&) const = default;
  };
  // A subject's columns in one relation.
  struct View {
    size_t subject = 0;
    std::vector<Codec> codecs;
    std::vector<size_t> places;  // in a tuple; SIZE_MAX if it is not sent
  };

  void describe(ByteReader& reader);
  void take_change(char action, ByteReader& reader, const Transaction& transaction, LogSink& sink);
  static void read_tuple(ByteReader& reader, std::vector<Field>& tuple);
  bool read_cell(const View& view, const std::vector<Field>& tuple, size_t column, Value& value);
  void send_key(const View& view, const std::vector<Field>& tuple, Logged what, Ticket ticket, LogSink& sink);
  void send_new(const View& view, bool wants_values, Ticket ticket, LogSink& sink);

  std::map<std::uint32_t, std::vector<View>> views_;  // by OID
  std::vector<Field> old_;
  std::vector<Field> new_;
  std::vector<Value> cells_;
  Arena arena_;
};

}  // namespace syncline::postgres
