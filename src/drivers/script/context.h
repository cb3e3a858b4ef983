#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

struct OpaqueJSContext;
struct OpaqueJSValue;

namespace syncline::script {

// One global scope of JavaScriptCore, with the prelude in it. Only text crosses. Any thread may use it, one at a time.
class Context {
 public:
  // What the prelude calls as host(service, first, second). An Error becomes an exception in the script.
  using Host = std::function<std::string(std::string_view service, std::string_view first, std::string_view second)>;

  struct Thrown {
    std::string message;
    std::string stack;
    int line = 0;  // of a syntax error
  };

  explicit Context(Host host);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  std::optional<Thrown> evaluate(const std::string& source, const std::string& name);
  // The prelude's `enter`. It returns when no promise can go further.
  std::optional<Thrown> enter(const std::string& call, const std::string& argument);

  // While it is set, code that computes is ended within a second. Any thread may set it.
  std::atomic<bool> stops = false;

  // The first rejected promise that nothing has handled, since the last call.
  std::optional<Thrown> take_unhandled() { return std::exchange(unhandled_, std::nullopt); }

 private:
  friend struct Callbacks;

  Host host_;
  std::optional<Thrown> unhandled_;
  OpaqueJSContext* context_ = nullptr;
  OpaqueJSValue* enter_ = nullptr;
};

}  // namespace syncline::script
