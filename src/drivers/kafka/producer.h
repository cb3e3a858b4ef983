#pragma once

#include <optional>

#include "drivers/kafka/client.h"

namespace syncline::kafka {

// Writes in transactions. After an error, only `abort` is of use.
class Producer {
 public:
  // Ends the transaction of the last one of this name, which can then commit no more.
  Producer(const Address& address, const std::string& name, Cancellation& cancellation);

  Client& client() { return client_; }
  // Opens a transaction if need be. The key picks one of the first `partitions`, as in Kafka's own client.
  void send(const std::string& topic, int partitions, std::string_view key, std::optional<std::string_view> value);
  void commit();
  // If it gives false, the next producer of this name ends the transaction.
  bool abort() noexcept;

 private:
  void finish(const std::string& doing, rd_kafka_error_t* (*call)(rd_kafka_t*, int));

  Cancellation& cancellation_;
  Client client_;
  bool is_open_ = false;
};

}  // namespace syncline::kafka
