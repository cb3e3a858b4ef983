#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/cancellation.h"
#include "base/clock.h"
#include "drivers/postgres/dial.h"

namespace syncline::postgres {

using Lsn = std::uint64_t;

// 0 if it is none.
Lsn parse_lsn(std::string_view text);
std::string lsn_text(Lsn lsn);

// A replication connection.
class Stream {
 public:
  Stream(const Address& address, Cancellation& cancellation);

  // It ends with this object. Waits for the transactions that are open, and gives where the slot starts.
  Lsn make_temporary_slot(const std::string& name);
  // The publication has the slot's name.
  void start(const std::string& slot, Lsn from, bool binary);

  struct Message {
    std::string_view pgoutput;  // it lasts until the next call; empty for a sign of life
    Lsn sent = 0;               // of that: all before has been sent
  };
  std::optional<Message> next(int wait_milliseconds);
  // `confirmed` is 0 for no change. With `asks`, the server answers with a sign of life.
  void report(Lsn confirmed, bool asks);

 private:
  // Gives the second cell of its answer, if any.
  std::string command(const std::string& text);
  [[noreturn]] void fail();

  Cancellation& cancellation_;
  Handle handle_;
  std::optional<Cancellation::Hook> hook_;
  std::unique_ptr<char, void (*)(void*)> data_;
  Lsn received_ = 0;
  size_t burst_ = 0;  // messages since the last real wait
  Stopwatch since_report_;
};

}  // namespace syncline::postgres
