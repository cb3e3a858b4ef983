#pragma once

#include <sys/types.h>

#include <thread>

#include "base/address.h"
#include "base/cancellation.h"

namespace syncline {

// The way to an address. If that has an `ssh` host, this runs the system's ssh with the user's own configuration, keys
// and known hosts, and ends it again. If the process is killed, ssh ends too.
class Tunnel {
 public:
  Tunnel(Address address, Cancellation& cancellation);
  ~Tunnel();
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;

  [[nodiscard]] const Address& address() const { return address_; }

 private:
  void await(Cancellation& cancellation);
  void stop();

  Address address_;
  pid_t process_ = 0;
  std::jthread parent_;  // the kernel ends ssh with the thread that started it
};

}  // namespace syncline
