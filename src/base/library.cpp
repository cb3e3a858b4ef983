#include "base/library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace syncline {

Library::Library(const std::string& name, std::string hint)
    : hint_(std::move(hint)), handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail();
}

void* Library::address_of(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail();
  return address;
}

void Library::fail() const { throw Error(ErrorKind::Usage, std::string("cannot load ") + dlerror(), hint_); }

}  // namespace syncline
