#include "base/strings.h"

#include <simdjson.h>

#include <algorithm>
#include <numeric>

namespace syncline {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  if (text.empty()) return pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lowercase(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::string enclosed(std::string_view text, char quote) {
  std::string out(1, quote);
  for (const char c : text) out.append(c == quote ? 2 : 1, c);
  return out + quote;
}

void append_hex(std::string& out, std::string_view bytes) {
  out.resize(out.size() + 2 * bytes.size());
  char* at = out.data() + out.size() - 2 * bytes.size();
  for (const char c : bytes) at = write_hex(at, c);
}

std::optional<std::string> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes(digits.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    unsigned char byte = 0;
    const char* pair = digits.begin() + 2 * i;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

size_t character_count(std::string_view utf8) { return std::ranges::count_if(utf8, starts_character); }

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& names) {
  const auto distance = [lower = lowercase(word)](const std::string& name) {
    return edit_distance(lower, lowercase(name));
  };
  const auto best = std::ranges::min_element(names, {}, distance);
  const bool close = best != names.end() && distance(*best) <= std::max<size_t>(2, word.size() / 4);
  return close ? "Did you mean " + *best + "?" : "";
}

std::string snake_case(std::string_view name) {
  const auto upper = [&](size_t at) { return at < name.size() && name[at] >= 'A' && name[at] <= 'Z'; };
  const auto lower = [&](size_t at) { return at < name.size() && name[at] >= 'a' && name[at] <= 'z'; };
  std::string out;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool separator = name[i] == ' ' || name[i] == '-' || name[i] == '.';
    const bool starts_word = i > 0 && upper(i) && (!upper(i - 1) || lower(i + 1));
    if ((separator || starts_word) && !out.ends_with('_')) out += '_';
    if (!separator) out += name[i];
  }
  return lowercase(out);
}

}  // namespace syncline
