#include "drivers/kafka/client.h"

#include <fmt/format.h>

#include <array>
#include <span>
#include <thread>

#include "base/clock.h"
#include "base/strings.h"
#include "drivers/kafka/topic_names.h"

namespace syncline::kafka {
namespace {

constexpr double kPatienceSeconds = 30;
constexpr std::array<std::string_view, 3> kOwnParameters = {"partitions", "schemas", "decimals"};

ErrorKind kind_of(rd_kafka_resp_err_t code) {
  switch (code) {
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH: return ErrorKind::Contended;
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__SSL:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE: return ErrorKind::Failed;
    default: return ErrorKind::Transient;
  }
}

// A password asks for TLS, so that it does not travel in the clear unless the address says so.
Properties properties_of(const Address& address, const Client::Role& role) {
  std::vector<std::string> hosts;
  hosts.reserve(address.hosts.size());
  for (const Address::Host& host : address.hosts) {
    const bool is_ipv6 = host.name.find(':') != std::string::npos && !host.name.starts_with('[');
    hosts.push_back((is_ipv6 ? "[" + host.name + "]" : host.name) + ":" +
                    (host.port.empty() ? address.default_port() : host.port));
  }
  Properties all = {{"bootstrap.servers", fmt::to_string(fmt::join(hosts, ","))},
                    {"client.id", "syncline"},
                    {"socket.nagle.disable", "true"},
                    {"socket.keepalive.enable", "true"},
                    {"reconnect.backoff.max.ms", "1000"}};
  if (!address.user.empty()) {
    all.insert(all.end(), {{"security.protocol", "SASL_SSL"},
                           {"sasl.mechanisms", "PLAIN"},
                           {"sasl.username", address.user},
                           {"sasl.password", address.password}});
  }
  all.insert(all.end(), role.defaults.begin(), role.defaults.end());
  std::ranges::copy_if(address.parameters, std::back_inserter(all),
                       [](const auto& entry) { return std::ranges::count(kOwnParameters, entry.first) == 0; });
  all.insert(all.end(), role.fixed.begin(), role.fixed.end());
  return all;
}

}  // namespace

std::vector<Place> places_of(const std::string& topic, int partitions) {
  std::vector<Place> places;
  places.reserve(partitions);
  for (int partition = 0; partition < partitions; ++partition) places.push_back({topic, partition});
  return places;
}

Owned<rd_kafka_topic_partition_list_t> list_of(const Offsets& offsets) {
  Owned<rd_kafka_topic_partition_list_t> list(api().rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())),
                                              api().rd_kafka_topic_partition_list_destroy);
  for (const auto& [place, offset] : offsets)
    api().rd_kafka_topic_partition_list_add(list.get(), place.topic.c_str(), place.partition)->offset = offset;
  return list;
}

Choices::Choices(const Address& address) : prefix(address.path) {
  if (address.hosts.empty() || prefix.empty() || !is_prefix(prefix)) {
    throw Error(ErrorKind::Usage, "malformed address: it needs a broker, and a prefix for the topics",
                "Write kafka://HOST/PREFIX, with up to 100 letters, digits, dots, hyphens and underscores in PREFIX.");
  }
  for (const auto& [name, value] : address.parameters) {
    if (name == "partitions") partitions = parse_number<int>(value).value_or(0);
    if (name == "schemas") has_schemas = value == "true";
    if (name == "decimals") decimals = value;
    if (partitions < 1 || (name == "schemas" && !has_schemas && value != "false") ||
        (name == "decimals" && value != "precise" && value != "string")) {
      throw Error(ErrorKind::Usage, "the address has a wrong value for " + name,
                  "Write partitions=NUMBER, schemas=true or false, or decimals=precise or string.");
    }
  }
}

Client::Client(const Address& address, Role role, Cancellation& cancellation)
    : role_(std::move(role)), cancellation_(cancellation), handle_(nullptr, [](rd_kafka_t* handle) {
        api().rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
      }) {
  Owned<rd_kafka_conf_t> conf(api().rd_kafka_conf_new(), api().rd_kafka_conf_destroy);
  std::array<char, 512> problem{};
  for (const auto& [name, value] : properties_of(address, role_)) {
    if (api().rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), problem.data(), problem.size()) ==
        RD_KAFKA_CONF_OK)
      continue;
    throw Error(ErrorKind::Usage,
                fmt::format("librdkafka refuses the parameter {}{}{}", name, names_secret(name) ? "" : ": ",
                            names_secret(name) ? "" : problem.data()));
  }
  api().rd_kafka_conf_set_opaque(conf.get(), this);
  api().rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  api().rd_kafka_conf_set_error_cb(conf.get(), note_error);
  if (role_.assigned) api().rd_kafka_conf_set_rebalance_cb(conf.get(), rebalance);
  handle_.reset(api().rd_kafka_new(role_.type, conf.get(), problem.data(), problem.size()));
  if (!handle_) throw Error(ErrorKind::Usage, fmt::format("librdkafka refuses the parameters: {}", problem.data()));
  std::ignore = conf.release();
}

void Client::note_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  Client& client = *static_cast<Client*>(self);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    client.are_all_down_ = true;
    return;
  }
  client.trouble_code_ = static_cast<rd_kafka_resp_err_t>(code);
  client.trouble_ = reason;
}

void Client::rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t* list,
                       void* self) {
  const bool gains = code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  std::vector<Place> places;
  for (const auto& entry : std::span(list->elems, gains ? list->cnt : 0))
    places.push_back({entry.topic, entry.partition});
  static_cast<Client*>(self)->role_.assigned(std::move(places));
  api().rd_kafka_assign(handle, gains ? list_of({}).get() : nullptr);
}

void Client::close_without_waiting() {
  topics_.clear();
  std::thread([handle = std::move(handle_)] {}).detach();
}

rd_kafka_topic_t* Client::topic(const std::string& name) {
  auto found = topics_.find(name);
  if (found != topics_.end()) return found->second.get();
  rd_kafka_topic_t* made = api().rd_kafka_topic_new(handle(), name.c_str(), nullptr);
  if (made == nullptr) fail(api().rd_kafka_last_error(), "use the topic " + name);
  topics_.try_emplace(name, made, api().rd_kafka_topic_destroy);
  return made;
}

void fail(rd_kafka_resp_err_t code, const std::string& doing, std::string detail) {
  if (kind_of(code) == ErrorKind::Contended) throw Error(ErrorKind::Contended, "another run is writing it");
  if (detail.empty()) detail = api().rd_kafka_err2str(code);
  throw Error(kind_of(code), fmt::format("cannot {}: {}", doing, detail), "", api().rd_kafka_err2name(code));
}

void Client::persist(const std::string& doing, const std::function<rd_kafka_resp_err_t(int)>& call) {
  const Stopwatch watch;
  for (int timeout_ms = 250;; timeout_ms = std::min(2 * timeout_ms, 4000)) {
    const rd_kafka_resp_err_t code = call(timeout_ms);
    api().rd_kafka_poll(handle(), 0);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    if (!has_connected_ && are_all_down_ && !trouble_.empty()) fail(trouble_code_, "connect", trouble_);
    if (kind_of(code) != ErrorKind::Transient || watch.seconds() > kPatienceSeconds)
      fail(code, doing, code == RD_KAFKA_RESP_ERR__TRANSPORT ? trouble_ : "");
    cancellation_.sleep(std::chrono::milliseconds(20));
  }
  has_connected_ = true;
}

rd_kafka_resp_err_t Client::describe(rd_kafka_topic_t* only, int timeout_ms, std::map<std::string, int>& topics) {
  const struct rd_kafka_metadata* found = nullptr;
  rd_kafka_resp_err_t code = api().rd_kafka_metadata(handle(), only == nullptr ? 1 : 0, only, &found, timeout_ms);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
  const Owned<const struct rd_kafka_metadata> metadata(found, api().rd_kafka_metadata_destroy);
  const int controller = api().rd_kafka_controllerid(handle(), 0);
  takes_requests_ = controller < 0 || std::ranges::count(std::span(metadata->brokers, metadata->broker_cnt), controller,
                                                         &rd_kafka_metadata_broker::id) > 0;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (topic.partition_cnt > 0) topics[topic.topic] = topic.partition_cnt;
    if (only != nullptr) code = topic.err;
  }
  return code;
}

std::map<std::string, int> Client::topics() {
  std::map<std::string, int> topics;
  persist("list the topics", [&](int timeout_ms) { return describe(nullptr, timeout_ms, topics); });
  return topics;
}

std::string Client::cluster_id() {
  topics();
  char* id = api().rd_kafka_clusterid(handle(), 5000);
  if (id == nullptr) fail(RD_KAFKA_RESP_ERR__TIMED_OUT, "ask for the cluster's id");
  std::string text = id;
  api().rd_kafka_mem_free(handle(), id);
  return text;
}

Offsets Client::offsets(const std::vector<Place>& places, std::int64_t which) {
  Offsets asked;
  for (const Place& place : places) asked[place] = which;
  Offsets found;
  if (places.empty()) return found;
  persist("ask for the offsets of " + places[0].topic, [&](int timeout_ms) {
    const auto list = list_of(asked);
    rd_kafka_resp_err_t code = api().rd_kafka_offsets_for_times(handle(), list.get(), timeout_ms);
    for (const auto& entry : std::span(list->elems, list->cnt)) {
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = entry.err;
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR && entry.offset < 0) code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
      found[{entry.topic, entry.partition}] = entry.offset;
    }
    return code;
  });
  return found;
}

void Client::ask_to_create(const std::string& name, int partitions, const Properties& properties) {
  const std::string doing = "create the topic " + name;
  std::array<char, 512> problem{};
  const Owned<rd_kafka_NewTopic_t> wanted(
      api().rd_kafka_NewTopic_new(name.c_str(), partitions, -1, problem.data(), problem.size()),
      api().rd_kafka_NewTopic_destroy);
  if (!wanted) fail(RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, doing, problem.data());
  for (const auto& [property, value] : properties)
    api().rd_kafka_NewTopic_set_config(wanted.get(), property.c_str(), value.c_str());
  const Owned<rd_kafka_queue_t> queue(api().rd_kafka_queue_new(handle()), api().rd_kafka_queue_destroy);
  std::array list = {wanted.get()};
  api().rd_kafka_CreateTopics(handle(), list.data(), list.size(), nullptr, queue.get());
  Owned<rd_kafka_event_t> event(nullptr, api().rd_kafka_event_destroy);
  for (; !event; cancellation_.check()) event.reset(api().rd_kafka_queue_poll(queue.get(), 200));
  if (const rd_kafka_resp_err_t code = api().rd_kafka_event_error(event.get()); code != RD_KAFKA_RESP_ERR_NO_ERROR)
    fail(code, doing);
  size_t count = 0;
  const rd_kafka_topic_result_t* result =
      *api().rd_kafka_CreateTopics_result_topics(api().rd_kafka_event_CreateTopics_result(event.get()), &count);
  const rd_kafka_resp_err_t code = api().rd_kafka_topic_result_error(result);
  const char* detail = api().rd_kafka_topic_result_error_string(result);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
    fail(code, doing, detail == nullptr ? "" : detail);
}

// A cluster whose controller is none of its brokers, such as librdkafka's mock, makes a topic when it is asked about
// it.
int Client::create_topic(const std::string& name, int partitions, const Properties& properties) {
  std::map<std::string, int> known = topics();
  if (known.contains(name)) return known[name];
  if (takes_requests_) ask_to_create(name, partitions, properties);
  persist("find the new topic " + name, [&](int timeout_ms) {
    const rd_kafka_resp_err_t code = describe(takes_requests_ ? nullptr : topic(name), timeout_ms, known);
    return code != RD_KAFKA_RESP_ERR_NO_ERROR || known.contains(name) ? code : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
  });
  return known[name];
}

Identity identity_of(const Address& address, Client& client) {
  return {address.canonical(), client.cluster_id() + "/" + address.path, "", kDefaultSchema};
}

}  // namespace syncline::kafka
