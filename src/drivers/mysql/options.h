#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/address.h"

namespace syncline::mysql {

enum class TlsMode : std::uint8_t { Disabled, Preferred, Required, VerifyCa, VerifyIdentity };

// How to connect: the address, over the environment, over the [client] group of ~/.my.cnf.
//
// The client library can read that file too, but then lets it override the address, lets it switch on reconnection and
// file uploads, and passes over MySQL's ssl-mode without a word.
struct Options {
  std::map<std::string, std::string> values;  // by the option's name, with hyphens
  TlsMode tls = TlsMode::Preferred;

  static Options resolve(const Address& address);
  // Null if the option is not set.
  [[nodiscard]] const char* find(const std::string& name) const;
};

}  // namespace syncline::mysql
