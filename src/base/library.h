#pragma once

#include <string>

namespace syncline {

// A shared library that is loaded when first needed, since each one that is linked slows every command's start. It
// stays loaded.
class Library {
 public:
  // Throws ErrorKind::Usage with the hint.
  Library(const std::string& name, std::string hint);

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;
  [[noreturn]] void fail() const;

  std::string hint_;
  void* handle_;
};

}  // namespace syncline

// A member that points to a function of a Library, under the function's own name.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration
#define SYNCLINE_FROM(library, function) \
  decltype(::function)* function = (library).find<decltype(::function)>(#function)
// NOLINTEND(bugprone-macro-parentheses)
