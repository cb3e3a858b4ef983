#include "drivers/kafka/producer.h"

#include "base/clock.h"

namespace syncline::kafka {
namespace {

constexpr double kLongestCallSeconds = 90;

// The time-out is the longest that a broker allows by default.
Client::Role writer(const std::string& name) {
  return {.type = RD_KAFKA_PRODUCER,
          .defaults = {{"transactional.id", name},
                       {"transaction.timeout.ms", "900000"},
                       {"message.timeout.ms", "60000"},
                       {"compression.type", "lz4"},
                       {"batch.size", "900000"},
                       {"linger.ms", "20"},
                       {"retry.backoff.ms", "20"},
                       {"queue.buffering.max.kbytes", std::to_string(kMostMessageBytes / 1024 + 64)}},
          .fixed = {{"message.max.bytes", std::to_string(kMostMessageBytes + 4096)}}};
}

}  // namespace

Producer::Producer(const Address& address, const std::string& name, Cancellation& cancellation)
    : cancellation_(cancellation), client_(address, writer(name), cancellation) {
  client_.topics();  // without a broker at hand, the search for the coordinator rests for half a second
  finish("prepare for transactions", api().rd_kafka_init_transactions);
}

// A call that has timed out goes on where it was when it is made again.
void Producer::finish(const std::string& doing, rd_kafka_error_t* (*call)(rd_kafka_t*, int)) {
  for (const Stopwatch watch;; cancellation_.check()) {
    const Owned<rd_kafka_error_t> error(call(client_.handle(), 1000), api().rd_kafka_error_destroy);
    if (!error) return;
    if (api().rd_kafka_error_is_retriable(error.get()) == 0 || watch.seconds() > kLongestCallSeconds)
      fail(api().rd_kafka_error_code(error.get()), doing, api().rd_kafka_error_string(error.get()));
  }
}

void Producer::send(const std::string& topic, int partitions, std::string_view key,
                    std::optional<std::string_view> value) {
  if (!is_open_)
    finish("begin a transaction", [](rd_kafka_t* handle, int) { return api().rd_kafka_begin_transaction(handle); });
  is_open_ = true;
  rd_kafka_topic_t* handle = client_.topic(topic);
  const int partition =
      api().rd_kafka_msg_partitioner_murmur2(handle, key.data(), key.size(), partitions, nullptr, nullptr);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it makes a copy
  char* bytes = value ? const_cast<char*>(value->data()) : nullptr;
  while (api().rd_kafka_produce(handle, partition, RD_KAFKA_MSG_F_COPY, bytes, value ? value->size() : 0, key.data(),
                                key.size(), nullptr) != 0) {
    const rd_kafka_resp_err_t code = api().rd_kafka_last_error();
    // Only a commit tells why a transaction has failed.
    if (code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__FATAL)
      finish("write to " + topic, api().rd_kafka_commit_transaction);
    if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) fail(code, "write to " + topic);
    cancellation_.sleep(std::chrono::milliseconds(1));
  }
}

void Producer::commit() {
  if (is_open_) finish("commit", api().rd_kafka_commit_transaction);
  is_open_ = false;
}

bool Producer::abort() noexcept {
  if (!std::exchange(is_open_, false)) return true;
  return !Owned<rd_kafka_error_t>(api().rd_kafka_abort_transaction(client_.handle(), 3000),
                                  api().rd_kafka_error_destroy);
}

}  // namespace syncline::kafka
