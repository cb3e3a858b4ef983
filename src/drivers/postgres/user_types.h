#pragma once

#include <map>
#include <string>

#include "data/type.h"
#include "drivers/postgres/connection.h"

namespace syncline::postgres {

// Describes types by OID. For enums, domains, composites, ranges and the types of extensions that includes what a
// target needs to have them too.
class UserTypes {
 public:
  explicit UserTypes(Connection& connection) : connection_(connection) {}

  // `native` is the result of format_type(), with modifiers.
  Type describe(const std::string& oid, const std::string& native);

 private:
  Type look_up(const std::string& oid);
  Type describe_enum(const std::string& oid, TypeDefinition definition, const std::string& name);
  Type describe_composite(const std::string& relation, TypeDefinition definition, const std::string& name);

  Connection& connection_;
  std::map<std::string, Type> known_;  // by `native`
};

}  // namespace syncline::postgres
