#pragma once

#include <optional>

#include "base/clock.h"
#include "drivers/kafka/client.h"

namespace syncline::kafka {

// Reads committed messages from given offsets, as the member of no group.
class Reader {
 public:
  struct Message {
    const Place& place;
    std::int64_t offset = 0;
    bool is_end = false;  // no message: all before the offset have come
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
    std::int64_t unix_ms = 0;
  };
  using Visit = std::function<void(const Message&)>;

  Reader(const Address& address, Cancellation& cancellation);
  ~Reader() { stop(); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  // Its offsets count all messages, committed or not.
  Client& cluster() { return cluster_; }

  struct Ends {
    Offsets offsets;
    bool has_open_transaction = false;
  };
  // A commit shows a moment after its writer has heard of it, so this waits a little for transactions that seem open.
  Ends ends(const std::vector<Place>& places);

  // In place of all that it was reading. Each partition is read up to its end, or for ever if it has none.
  void start(const Offsets& starts, Offsets ends);
  void stop() noexcept;
  [[nodiscard]] bool is_done() const { return running_.empty(); }
  // Whether the brokers are known to have many more messages.
  [[nodiscard]] bool is_behind() const;

  // Gives false if nothing came in time. With `only_ends`, a message is left for the next call.
  bool poll(int timeout_ms, const Visit& visit, bool only_ends = false);
  // Visits all messages between the offsets.
  void read(const Offsets& starts, const Offsets& ends, const Visit& visit);

 private:
  struct Running {
    Place place;
    std::int64_t next = 0;
    std::int64_t end = 0;
  };

  void wake_fetchers();

  Cancellation& cancellation_;
  Client cluster_;
  Client client_;
  Owned<rd_kafka_queue_t> queue_;
  Owned<rd_kafka_message_t> waiting_;
  std::map<std::pair<rd_kafka_topic_t*, int>, Running> running_;
  double grace_seconds_ = 2;
};

}  // namespace syncline::kafka
