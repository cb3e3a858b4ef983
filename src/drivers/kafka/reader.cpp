#include "drivers/kafka/reader.h"

#include <fmt/core.h>

#include <limits>

namespace syncline::kafka {
namespace {

constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

// A fetch may unpack to thirty times its size, since each message repeats its schema.
Client::Role fetcher() {
  return {.defaults = {{"message.max.bytes", "262144"},
                       {"fetch.max.bytes", "524288"},
                       {"receive.message.max.bytes", "100000000"},
                       {"queued.max.messages.kbytes", "8192"},
                       {"fetch.wait.max.ms", "50"},
                       {"fetch.error.backoff.ms", "50"}},
          .fixed = {{"isolation.level", "read_committed"},
                    {"enable.partition.eof", "true"},
                    {"auto.commit.enable", "false"},
                    {"enable.auto.offset.store", "false"},
                    {"auto.offset.reset", "error"},
                    {"check.crcs", "true"}}};
}

std::optional<std::string_view> bytes_of(const void* data, size_t size) {
  return data == nullptr ? std::nullopt : std::optional(std::string_view(static_cast<const char*>(data), size));
}

}  // namespace

Reader::Reader(const Address& address, Cancellation& cancellation)
    : cancellation_(cancellation),
      cluster_(address, {.fixed = {{"isolation.level", "read_uncommitted"}}}, cancellation),
      client_(address, fetcher(), cancellation),
      queue_(api().rd_kafka_queue_new(client_.handle()), api().rd_kafka_queue_destroy),
      waiting_(nullptr, api().rd_kafka_message_destroy) {}

Reader::Ends Reader::ends(const std::vector<Place>& places) {
  const Offsets written = cluster_.offsets(places, RD_KAFKA_OFFSET_END);
  for (const Stopwatch watch;; cancellation_.sleep(std::chrono::milliseconds(5))) {
    Ends ends{client_.offsets(places, RD_KAFKA_OFFSET_END)};
    ends.has_open_transaction =
        std::ranges::any_of(written, [&](const auto& entry) { return ends.offsets[entry.first] < entry.second; });
    if (!ends.has_open_transaction) return ends;
    if (watch.seconds() < grace_seconds_) continue;
    grace_seconds_ = 0.05;
    return ends;
  }
}

void Reader::start(const Offsets& starts, Offsets ends) {
  stop();
  for (const auto& [place, offset] : starts) {
    const std::int64_t end = ends.contains(place) ? ends[place] : kNever;
    if (offset >= end) continue;
    rd_kafka_topic_t* topic = client_.topic(place.topic);
    if (api().rd_kafka_consume_start_queue(topic, place.partition, offset, queue_.get()) != 0)
      fail(api().rd_kafka_last_error(), "read " + place.topic);
    running_[{topic, place.partition}] = {place, offset, end};
  }
  wake_fetchers();
}

void Reader::stop() noexcept {
  waiting_.reset();
  for (const auto& entry : std::exchange(running_, {}))
    api().rd_kafka_consume_stop(entry.first.first, entry.first.second);
}

bool Reader::is_behind() const {
  return std::ranges::any_of(running_, [this](const auto& entry) {
    const Running& running = entry.second;
    std::int64_t low = 0;
    std::int64_t high = 0;
    api().rd_kafka_get_watermark_offsets(client_.handle(), running.place.topic.c_str(), running.place.partition, &low,
                                         &high);
    return running.end != kNever || (running.next >= 0 && high - running.next > 100);
  });
}

// librdkafka 2.0 stops fetching when its queue is full, and looks again after a second or at the next request. The
// request also shows whether the brokers are there.
void Reader::wake_fetchers() {
  std::vector<Place> places;
  places.reserve(running_.size());
  for (const auto& entry : running_) places.push_back(entry.second.place);
  client_.offsets(places, RD_KAFKA_OFFSET_END);
}

bool Reader::poll(int timeout_ms, const Visit& visit, bool only_ends) {
  if (!waiting_) waiting_.reset(api().rd_kafka_consume_queue(queue_.get(), 0));
  if (!waiting_) {
    cancellation_.check();
    api().rd_kafka_poll(client_.handle(), 0);
    waiting_.reset(api().rd_kafka_consume_queue(queue_.get(), 1));
    if (!waiting_ && is_behind()) wake_fetchers();
    if (!waiting_) waiting_.reset(api().rd_kafka_consume_queue(queue_.get(), timeout_ms));
    if (!waiting_) return false;
  }
  const bool is_end = waiting_->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (only_ends && !is_end) return true;
  const Owned<rd_kafka_message_t> message = std::exchange(waiting_, {nullptr, api().rd_kafka_message_destroy});
  const auto found = running_.find({message->rkt, message->partition});
  if (found == running_.end()) return !only_ends;
  Running& running = found->second;
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) {
    fail(message->err, fmt::format("read partition {} of {}", message->partition, running.place.topic),
         api().rd_kafka_message_errstr(message.get()));
  }
  const bool is_message = !is_end && message->offset < running.end;
  if (is_message) {
    visit({running.place, message->offset, false, bytes_of(message->key, message->key_len),
           bytes_of(message->payload, message->len), api().rd_kafka_message_timestamp(message.get(), nullptr)});
  } else {
    visit({running.place, std::min(message->offset, running.end), true});
  }
  running.next = is_end ? -1 : message->offset + 1;
  if (message->offset + (is_message ? 1 : 0) >= running.end) {
    api().rd_kafka_consume_stop(message->rkt, message->partition);
    running_.erase(found);
  }
  return !only_ends;
}

void Reader::read(const Offsets& starts, const Offsets& ends, const Visit& visit) {
  start(starts, ends);
  const Visit messages = [&](const Message& message) {
    if (!message.is_end) visit(message);
  };
  while (!is_done()) poll(100, messages);
}

}  // namespace syncline::kafka
