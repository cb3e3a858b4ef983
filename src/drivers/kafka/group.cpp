#include "drivers/kafka/group.h"

#include "base/clock.h"

namespace syncline::kafka {

Group::Group(const Address& address, const std::string& name, Cancellation& cancellation)
    : client_(address,
              {.defaults = {{"group.id", name}, {"session.timeout.ms", "10000"}, {"heartbeat.interval.ms", "500"}},
               .fixed = {{"partition.assignment.strategy", "roundrobin"}, {"enable.auto.commit", "false"}},
               .assigned =
                   [this](std::vector<Place> share) {
                     share_ = std::move(share);
                     has_changed_ = true;
                   }},
              cancellation) {}

// The others get its partitions at once if it says goodbye, but a broker that is gone must not hold it up.
Group::~Group() {
  Owned<rd_kafka_queue_t> queue(api().rd_kafka_queue_get_consumer(client_.handle()), api().rd_kafka_queue_destroy);
  const Owned<rd_kafka_error_t> error(api().rd_kafka_consumer_close_queue(client_.handle(), queue.get()),
                                      api().rd_kafka_error_destroy);
  const auto is_closed = [this] { return api().rd_kafka_consumer_closed(client_.handle()) != 0; };
  for (const Stopwatch watch; !error && !is_closed() && watch.seconds() < 1;) {
    const Owned<rd_kafka_message_t> message(api().rd_kafka_consumer_poll(client_.handle(), 10),
                                            api().rd_kafka_message_destroy);
  }
  queue.reset();
  if (!is_closed()) client_.close_without_waiting();
}

void Group::subscribe(const std::vector<std::string>& topics) {
  if (topics.empty() || std::exchange(topics_, topics) == topics) return;
  Offsets wanted;
  for (const std::string& topic : topics) wanted[{topic, RD_KAFKA_PARTITION_UA}] = RD_KAFKA_OFFSET_INVALID;
  const rd_kafka_resp_err_t code = api().rd_kafka_subscribe(client_.handle(), list_of(wanted).get());
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(code, "join the consumer group");
}

bool Group::poll() {
  api().rd_kafka_poll(client_.handle(), 0);
  const Owned<rd_kafka_message_t> message(api().rd_kafka_consumer_poll(client_.handle(), 0),
                                          api().rd_kafka_message_destroy);
  if (message && message->err != RD_KAFKA_RESP_ERR_NO_ERROR)
    fail(message->err, "stay in the consumer group", api().rd_kafka_message_errstr(message.get()));
  return has_changed_;
}

const std::vector<Place>& Group::take_share() {
  has_changed_ = false;
  return share_;
}

void Group::publish(const Offsets& offsets) {
  if (!offsets.empty()) api().rd_kafka_commit(client_.handle(), list_of(offsets).get(), 1);
}

}  // namespace syncline::kafka
