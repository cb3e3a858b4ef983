#include "connector/registry.h"

#include <fmt/core.h>

#include "base/error.h"

namespace syncline {
namespace {

const Driver& driver_for(const std::map<std::string, Driver>& drivers, const Address& address) {
  if (!drivers.contains(address.scheme))
    throw Error(ErrorKind::Usage, address.display() + " can only be a subscriber", "See syncline subscriber add.");
  return drivers.at(address.scheme);
}

template <class Open>
auto open_side(std::string_view side, const Open& open, const Address& address, Cancellation& cancellation) {
  try {
    return open(address, cancellation);
  } catch (const Error& error) {
    cancellation.check();
    throw Error(error.kind(), fmt::format("cannot open the {} {}: {}", side, address.display(), error.what()),
                error.hint(), error.code());
  }
}

}  // namespace

std::unique_ptr<Source> Registry::open_source(const Address& address, Cancellation& cancellation) const {
  return open_side("source", driver_for(drivers_, address).open_source, address, cancellation);
}

std::unique_ptr<Target> Registry::open_target(const Address& address, Cancellation& cancellation) const {
  if (!driver_for(drivers_, address).open_target)
    throw Error(ErrorKind::Usage, address.display() + " can only be a source",
                "The source comes first, then the target.");
  return open_side("target", driver_for(drivers_, address).open_target, address, cancellation);
}

}  // namespace syncline
