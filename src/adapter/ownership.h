#pragma once

#include <string>

#include "adapter/ledger.h"

namespace syncline::adapter {

// Whose rows a structure's pairs and records stand for. Keys of two sources say nothing of each other.
struct Owner {
  std::string address;
  std::string identity;  // it is the same owner if either is
};

enum class Claim : std::uint8_t { Own, Free, Others };

Claim claim_of(const Ledger& ledger, const Owner& owner);
// What another had paired is forgotten, and its records count as the outside system's own.
void take_over(Ledger& ledger, const Owner& owner);
// Throws ErrorKind::Usage.
[[noreturn]] void refuse_others(const Ledger& ledger, const std::string& structure, const std::string& remedy);

}  // namespace syncline::adapter
