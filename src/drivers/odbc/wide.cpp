#include "drivers/odbc/wide.h"

#include <locale>

#include "base/error.h"

namespace syncline::odbc {
namespace {

const std::codecvt<char16_t, char8_t, std::mbstate_t>& converter() {
  static const auto& facet = std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  return facet;
}

}  // namespace

Wide::Wide(std::string_view utf8) : units_(utf8.size(), u'\0') {
  std::mbstate_t state{};
  const auto* first = reinterpret_cast<const char8_t*>(utf8.data());
  const char8_t* read = first;
  char16_t* written = units_.data();
  converter().in(state, first, first + utf8.size(), read, units_.data(), units_.data() + units_.size(), written);
  if (read != first + utf8.size()) throw Error(ErrorKind::Usage, "a name or a filter is not UTF-8");
  units_.resize(written - units_.data());
}

std::optional<std::string_view> to_utf8(std::string_view bytes, Arena& arena) {
  static thread_local std::u8string scratch;
  const size_t count = bytes.size() / sizeof(char16_t);
  if (scratch.size() < 3 * count) scratch.resize(3 * count);
  std::mbstate_t state{};
  const auto* first = reinterpret_cast<const char16_t*>(bytes.data());
  const char16_t* read = first;
  char8_t* written = scratch.data();
  converter().out(state, first, first + count, read, scratch.data(), scratch.data() + scratch.size(), written);
  if (read != first + count) return std::nullopt;
  return arena.keep({reinterpret_cast<const char*>(scratch.data()), static_cast<size_t>(written - scratch.data())});
}

std::string to_utf8(std::string_view bytes) {
  static thread_local Arena arena;
  arena.clear();
  return std::string(to_utf8(bytes, arena).value_or(""));
}

}  // namespace syncline::odbc
