#pragma once

#include <set>
#include <string>

#include "connector/schema.h"

namespace syncline {

// Hands out names in one of the target's namespaces.
class Namespace {
 public:
  explicit Namespace(const Schema& schema) : schema_(&schema) {}

  void reserve(NameUse use, const std::string& name);

  // Reserves `wanted` if the engine allows it and it is free. Otherwise it reserves as much of it as fits, followed by
  // a hash of `origin`, which says what the name is for.
  std::string assign(NameUse use, std::string wanted, const std::string& origin);

 private:
  bool try_reserve(NameUse use, const std::string& name);

  const Schema* schema_;
  std::set<std::string> taken_;
};

}  // namespace syncline
