#include "base/secrets.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace syncline {
namespace {

// As JavaScript's encodeURIComponent does.
std::string as_in_url(const std::string& text) {
  std::string out;
  for (const char c : text) {
    const bool is_kept = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                         std::string_view("-_.!~*'()").find(c) != std::string_view::npos;
    out += is_kept ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

}  // namespace

Secrets::Secrets(const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    const auto as_json = [&](bool in_ascii) {
      const std::string text = nlohmann::json(value).dump(-1, ' ', in_ascii, nlohmann::json::error_handler_t::replace);
      return text.substr(1, text.size() - 2);
    };
    std::string single_quoted;
    for (const char c : value) single_quoted.append(c == '\\' || c == '\'' ? 1 : 0, '\\') += c;
    for (const std::string& form : {value, as_in_url(value), as_json(false), as_json(true), single_quoted}) {
      if (!form.empty() && std::ranges::count(forms_, form) == 0) forms_.push_back(form);
    }
  }
}

bool Secrets::are_in(std::string_view text, size_t least_size) const {
  return std::ranges::any_of(forms_, [&](const std::string& form) {
    return form.size() >= least_size && text.find(form) != std::string_view::npos;
  });
}

std::string Secrets::taken_out_of(std::string text) const {
  for (const std::string& form : forms_) {
    for (size_t at = 0; (at = text.find(form, at)) != std::string::npos; at += 3) text.replace(at, form.size(), "...");
  }
  return text;
}

std::string Secrets::for_log(std::string text) const {
  text = taken_out_of(std::move(text));
  std::ranges::replace_if(
      text, [](char c) { return std::iscntrl(static_cast<unsigned char>(c)) != 0 && c != '\n' && c != '\t'; }, '?');
  return text;
}

}  // namespace syncline
