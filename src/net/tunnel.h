#pragma once

#include <sys/types.h>

#include "base/address.h"
#include "base/cancellation.h"

namespace syncline {

// The way to an address. If that has an `ssh` host, this runs the system's ssh with the user's own configuration, keys
// and known hosts, and ends it again. Make it on the main thread: ssh also ends when the thread that started it does.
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
};

}  // namespace syncline
