#include "connector/registry.h"

#include <fmt/core.h>

#include "base/error.h"

namespace syncline {
namespace {

template <class Open>
auto open_side(std::string_view side, Open open, const Address& address, Cancellation& cancellation) {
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
  return open_side("source", drivers_.at(address.scheme).open_source, address, cancellation);
}

std::unique_ptr<Target> Registry::open_target(const Address& address, Cancellation& cancellation) const {
  return open_side("target", drivers_.at(address.scheme).open_target, address, cancellation);
}

}  // namespace syncline
