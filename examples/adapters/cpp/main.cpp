// A sample adapter, with the options of ../sample.py. It uses nothing of Syncline's but docs/adapters.md.

#include <thread>

#include "adapter.h"
#include "transport.h"

namespace {

// Calls Syncline's helpers, and answers Syncline's calls meanwhile.
class Core {
 public:
  Core(std::unique_ptr<Transport> transport, std::string system)
      : transport_(std::move(transport)), system_(std::move(system)) {}

  Json call(const std::string& method, Json arguments) {
    const int id = ++last_id_;
    arguments.insert(arguments.begin(), system_);
    transport_->send({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", arguments}});
    while (!answers_.contains(id)) step();
    const Json answer = std::move(answers_.extract(id).mapped());
    if (answer.contains("error")) throw std::runtime_error(answer.at("error").at("message"));
    return answer.at("result");
  }

  // Gives false when a sync has ended, or a poll has timed out.
  bool step() {
    const std::string line = transport_->receive();
    if (line.empty()) return false;
    simdjson::dom::document document;  // it outlasts the messages that come meanwhile
    const Received message = parser_.parse_into_document(document, line);
    if (!has(message, "method")) {
      answers_[copy_of(message["id"])] = copy_of(message);
      return true;
    }
    Json answer = {{"jsonrpc", "2.0"}, {"id", copy_of(message["id"])}};
    try {
      answer["result"] = adapter_.answer(std::string(message["method"]), message["params"]);
    } catch (const Unsupported&) {
      answer["error"] = {{"code", -32'601}, {"message", "no such method"}};
    } catch (const std::exception& error) {
      answer["error"] = {{"code", 1}, {"message", error.what()}};
    }
    transport_->send(answer);
    return true;
  }

 private:
  std::unique_ptr<Transport> transport_;
  std::string system_;
  simdjson::dom::parser parser_;
  int last_id_ = 0;
  std::map<int, Json> answers_;
  Adapter adapter_{[this](const std::string& method, Json arguments) { return call(method, std::move(arguments)); }};
};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set");
  return value;
}

void converse(const std::string& url, std::deque<Json>& questions) {
  const std::string system = variable("SYNCLINE_ADAPTER_ID");
  Core core(url.empty() ? std::unique_ptr<Transport>(std::make_unique<Pipes>())
                        : std::make_unique<Http>(url, system, variable("SYNCLINE_TOKEN")),
            system);
  while (!questions.empty()) {
    Json arguments = std::move(questions.front());
    questions.pop_front();
    const std::string method = arguments.at(0);
    arguments.erase(0);
    std::cerr << method + " gives " + core.call(method, arguments).dump() + '\n';
  }
  for (;;) {
    if (!core.step())
      std::this_thread::sleep_for(std::chrono::seconds(core.call("getPollingPeriod", Json::array()).get<int>()));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::string url;
  std::deque<Json> questions;
  for (size_t i = 0; i < words.size(); i += 2) {
    if (i + 1 == words.size() || (words[i] != "--url" && words[i] != "--ask"))
      throw std::runtime_error(R"(usage: sample_adapter [--url SERVER] [--ask '["startSync", true]']...)");
    if (words[i] == "--url") url = words[i + 1];
    if (words[i] == "--ask") questions.push_back(Json::parse(words[i + 1]));
  }
  for (;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    try {
      converse(url, questions);
    } catch (const Disconnected& lost) {
      std::cerr << lost.cause << '\n';  // the new instance's name tells Syncline so
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
