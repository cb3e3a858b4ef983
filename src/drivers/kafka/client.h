#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/cancellation.h"
#include "base/error.h"
#include "connector/read.h"
#include "drivers/kafka/library.h"

namespace syncline::kafka {

constexpr size_t kMostMessageBytes = size_t{8} << 20U;

struct Place {
  std::string topic;
  int partition = 0;

  auto operator<=>(const Place&) const = default;
};
using Offsets = std::map<Place, std::int64_t>;
using Properties = std::vector<std::pair<std::string, std::string>>;

std::vector<Place> places_of(const std::string& topic, int partitions);
Owned<rd_kafka_topic_partition_list_t> list_of(const Offsets& offsets);

// What an address says besides the way to the brokers. Throws ErrorKind::Usage.
struct Choices {
  std::string prefix;
  int partitions = 6;
  bool has_schemas = true;
  std::string decimals;  // how messages without a schema spell them; empty if nobody has said

  explicit Choices(const Address& address);
};

// One handle of librdkafka. One thread uses it at a time.
class Client {
 public:
  struct Role {
    rd_kafka_type_t type = RD_KAFKA_CONSUMER;
    Properties defaults;  // the address may say otherwise
    Properties fixed;
    std::function<void(std::vector<Place>)> assigned;  // of a group's member, which fetches nothing itself
  };
  Client(const Address& address, Role role, Cancellation& cancellation);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() = default;

  [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
  // For a handle whose end would wait for the brokers.
  void close_without_waiting();
  rd_kafka_topic_t* topic(const std::string& name);

  std::string cluster_id();
  // With their numbers of partitions.
  std::map<std::string, int> topics();
  // `which` is RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END.
  Offsets offsets(const std::vector<Place>& places, std::int64_t which);
  // Leaves one that exists as it is. Gives its number of partitions.
  int create_topic(const std::string& name, int partitions, const Properties& properties);

  // Repeats a call, which takes a time-out in milliseconds, for as long as its error may pass.
  void persist(const std::string& doing, const std::function<rd_kafka_resp_err_t(int)>& call);

 private:
  static void note_error(rd_kafka_t* handle, int code, const char* reason, void* self);
  static void rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t* list,
                        void* self);
  rd_kafka_resp_err_t describe(rd_kafka_topic_t* only, int timeout_ms, std::map<std::string, int>& topics);
  void ask_to_create(const std::string& name, int partitions, const Properties& properties);

  Role role_;
  Cancellation& cancellation_;
  std::string trouble_;  // the last with a broker
  rd_kafka_resp_err_t trouble_code_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  bool are_all_down_ = false;
  bool has_connected_ = false;
  bool takes_requests_ = true;  // to create topics
  Owned<rd_kafka_t> handle_;
  std::map<std::string, Owned<rd_kafka_topic_t>> topics_;
};

[[noreturn]] void fail(rd_kafka_resp_err_t code, const std::string& doing, std::string detail = "");

Identity identity_of(const Address& address, Client& client);

}  // namespace syncline::kafka
