#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace syncline {

// What the catcher should do. Drivers choose the kind from the engine's code, never from its text.
enum class ErrorKind : std::uint8_t {
  Usage,      // the command or its settings are wrong
  Failed,     // trying again will not help
  Transient,  // a new connection and a new snapshot may succeed
  Refused,    // the target refused some row of a write; the transaction is still usable
  Contended,  // another run has written the stream, or is writing it
  Held,       // a guard wants a person's decision
  Cancelled,
};

// The code of a deadlock, on any engine.
constexpr auto kDeadlock = "deadlock";

// The one error type. Its message and hint are shown to users, so neither may hold a secret.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string hint = {}, std::string code = {})
      : std::runtime_error(message), kind_(kind), hint_(std::move(hint)), code_(std::move(code)) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  // What to do next; may be empty.
  [[nodiscard]] const std::string& hint() const { return hint_; }
  // The engine's own code; empty if the error is Syncline's.
  [[nodiscard]] const std::string& code() const { return code_; }

 private:
  ErrorKind kind_;
  std::string hint_;
  std::string code_;
};

// The exception being handled, as an Error. Call it only inside a catch block.
Error current_error();

}  // namespace syncline
