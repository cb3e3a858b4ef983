#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/address.h"
#include "base/cancellation.h"
#include "connector/source.h"
#include "connector/target.h"

namespace syncline {

// The Cancellation must outlive the connection. Opening a target creates nothing.
struct Driver {
  std::function<std::unique_ptr<Source>(const Address&, Cancellation&)> open_source;
  std::function<std::unique_ptr<Target>(const Address&, Cancellation&)> open_target;
  // The type that a target would usually give a column of this type. Only databases have it.
  std::string (*type_for)(const Type&) = nullptr;
};

// Drivers by Address::scheme.
class Registry {
 public:
  void add(const std::string& scheme, Driver driver) { drivers_[scheme] = std::move(driver); }

  [[nodiscard]] const std::map<std::string, Driver>& all() const { return drivers_; }

  // Errors say which side failed.
  std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) const;
  std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation) const;

  // Gives a source that has the rows of another as each table's --transform leaves them.
  std::unique_ptr<Source> (*transformed)(std::unique_ptr<Source>, Cancellation&) = nullptr;

 private:
  std::map<std::string, Driver> drivers_;
};

}  // namespace syncline
