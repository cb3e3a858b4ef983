#include "base/address.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <regex>

#include "base/error.h"
#include "base/strings.h"

namespace syncline {
namespace {

constexpr auto kForms =
    "Write postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, sqlite:PATH, file:PATH, script:PATH, adapter:ID, "
    "kafka://HOST/PREFIX, singer:COMMAND, odbc:STRING, FOLDER/, or a path ending in .db, .sqlite, .sqlite3, .csv, "
    ".tsv, .jsonl or .parquet.";

bool names_files(std::string_view lower) {
  for (const std::string_view packing : {".gz", ".zst"}) {
    if (lower.ends_with(packing)) lower.remove_suffix(packing.size());
  }
  return lower == "-" || lower.ends_with('*') ||
         std::ranges::any_of(split("/ .csv .tsv .jsonl .ndjson .parquet", ' '),
                             [&](std::string_view ending) { return lower.ends_with(ending); });
}

[[noreturn]] void malformed(std::string_view why) {
  throw Error(ErrorKind::Usage, fmt::format("malformed address: {}", why),
              "The form is SCHEME://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE. In a password, write / as %2F, ? as "
              "%3F, & as %26 and % as %25.");
}

std::string decoded(std::string_view text) {
  std::optional<std::string> plain = percent_decoded(text);
  if (!plain) malformed("a % is not followed by the code of a character");
  return std::move(*plain);
}

Address::Host parse_host(std::string_view text) {
  const bool bracketed = text.starts_with('[');
  if (bracketed && text.find(']') == std::string_view::npos) malformed("a [ has no ]");
  const size_t end = bracketed ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  Address::Host host{.name = decoded(bracketed ? text.substr(1, end - 2) : text.substr(0, end))};
  if (end < text.size()) {
    const auto port = parse_number<int>(text.substr(end + 1));
    if (text[end] != ':' || !port || *port < 1 || *port > 65535) malformed("the port is not a number from 1 to 65535");
    host.port = std::to_string(*port);
  }
  return host;
}

void parse_url(std::string_view rest, Address& address) {
  const std::string_view location = rest.substr(0, rest.find('?'));
  std::string_view authority = location.substr(0, location.find('/'));
  const std::string_view path = location.substr(std::min(authority.size() + 1, location.size()));
  if (path.find('@') != std::string_view::npos) malformed("there is an @ after a /");
  // Any other place for it would end up in a message.
  const std::string lower = lowercase(rest);
  for (size_t at = lower.find("password="); at != std::string::npos; at = lower.find("password=", at + 1)) {
    size_t start = at >= 3 && lower.compare(at - 3, 3, "ssl") == 0 ? at - 3 : at;
    if (address.scheme == "kafka") start = lower.find_last_not_of("abcdefghijklmnopqrstuvwxyz.", at) + 1;
    const bool in_login = authority.rfind('@') != std::string_view::npos && at < authority.rfind('@');
    if (!in_login && start != location.size() + 1 && (start <= location.size() || lower[start - 1] != '&')) {
      malformed("parameters start with ? and have & between them");
    }
  }
  address.path = decoded(path);
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const std::string_view login = authority.substr(0, at);
    const size_t colon = login.find(':');
    address.user = decoded(login.substr(0, colon));
    if (colon != std::string_view::npos) address.password = decoded(login.substr(colon + 1));
    authority.remove_prefix(at + 1);
  }
  for (const std::string_view host : split(authority, ',')) address.hosts.push_back(parse_host(host));
  for (const std::string_view parameter : split(rest.substr(std::min(location.size() + 1, rest.size())), '&')) {
    const std::string_view name = parameter.substr(0, parameter.find('='));
    if (name.size() == parameter.size() || name.find('@') != std::string_view::npos) {
      malformed("a parameter is not NAME=VALUE");
    }
    address.parameters.emplace_back(decoded(name), decoded(parameter.substr(name.size() + 1)));
  }
}

// Each value keeps its braces. The path shows only those that say where the database is.
Address parse_odbc(std::string_view rest) {
  Address address{.scheme = "odbc"};
  const std::vector<std::string_view> places =
      split("dsn filedsn driver server servername servernode system host hostname port database db dbq uid", ' ');
  while (!(rest = rest.substr(std::min(rest.find_first_not_of("; "), rest.size()))).empty()) {
    const size_t equals = rest.find_first_of("=;");
    size_t end = equals == std::string_view::npos || rest[equals] == ';' ? std::string_view::npos : equals + 1;
    if (end < rest.size() && rest[end] == '{') {
      while ((end = rest.find('}', end)) != std::string_view::npos && rest.substr(end).starts_with("}}")) end += 2;
    }
    if (end == std::string_view::npos) {
      throw Error(ErrorKind::Usage, "malformed address: a part of it is not NAME=VALUE",
                  "Write odbc:DSN=NAME or odbc:Driver=NAME;Server=HOST. Put a value with ; in it between { and }.");
    }
    end = std::min(rest.find(';', end), rest.size());
    const auto& [name, value] =
        address.parameters.emplace_back(trimmed(rest.substr(0, equals)), rest.substr(equals + 1, end - equals - 1));
    if (std::ranges::count(places, lowercase(name)) > 0)
      address.path += fmt::format("{}{}={}", address.path.empty() ? "" : ";", name, value);
    rest.remove_prefix(end);
  }
  if (address.path.empty()) throw Error(ErrorKind::Usage, "malformed address: it names no DSN or Driver", kForms);
  return address;
}

}  // namespace

bool names_secret(std::string_view name) {
  const std::string lower = lowercase(name);
  return std::ranges::any_of(split("pass pwd secret token key credential auth url uri", ' '),
                             [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

std::optional<std::string> percent_decoded(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      out += text[i];
      continue;
    }
    unsigned byte = 0;
    const char* digits = text.begin() + i + 1;
    if (i + 3 > text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2 || byte == 0) {
      return std::nullopt;
    }
    out += static_cast<char>(byte);
    i += 2;
  }
  return out;
}

Address Address::parse(std::string_view text) {
  Address address;
  const std::string lower = lowercase(text);
  if (lower.starts_with("odbc:")) return parse_odbc(text.substr(5));
  for (const std::string scheme : {"sqlite", "file", "script", "adapter", "site", "singer"}) {
    if (!lower.starts_with(scheme + ":")) continue;
    text.remove_prefix(scheme.size() + (lower.starts_with(scheme + "://") ? 3 : 1));
    if (text.empty())
      throw Error(ErrorKind::Usage, fmt::format("malformed address: {}: is not followed by a path or a name", scheme),
                  kForms);
    return {.scheme = scheme, .path = std::string(text)};
  }
  if (const size_t mark = text.find("://"); mark != std::string_view::npos) {
    const std::string scheme = lower.substr(0, mark);
    if (scheme == "postgres" || scheme == "postgresql") {
      address.scheme = "postgres";
    } else if (scheme == "mysql" || scheme == "mariadb") {
      address.scheme = "mysql";
    } else if (scheme == "kafka") {
      address.scheme = scheme;
    } else {
      throw Error(ErrorKind::Usage, fmt::format("unknown kind of address: {}://", without_credentials(scheme)), kForms);
    }
    parse_url(text.substr(mark + 3), address);
    return address;
  }
  if (lower.ends_with(".db") || lower.ends_with(".sqlite") || lower.ends_with(".sqlite3")) {
    return {.scheme = "sqlite", .path = std::string(text)};
  }
  if (names_files(lower)) return {.scheme = "file", .path = std::string(text)};
  throw Error(ErrorKind::Usage, fmt::format("not an address: {}", without_credentials(std::string(text))), kForms);
}

std::string Address::display() const {
  if (is_path() || is_stream()) return path;
  if (scheme == "singer") return "singer:" + without_credentials(without_secret_values(path));
  if (!is_url()) return scheme + ":" + path;
  std::vector<std::string> places;
  places.reserve(hosts.size());
  for (const Host& host : hosts) places.push_back(host.port.empty() ? host.name : host.name + ":" + host.port);
  return fmt::format("{}://{}/{}", scheme, fmt::join(places, ","), path);
}

bool Address::is_used_once() const {
  std::error_code absent;
  return is_stream() || (scheme == "file" && std::filesystem::is_other(path, absent));
}

std::string Address::default_port() const {
  if (scheme == "kafka") return "9092";
  return scheme == "postgres" ? "5432" : "3306";
}

std::string Address::canonical() const {
  if (is_stream()) return "file:-";
  if (is_path()) {
    // A link to the latest of many files is one source.
    const std::filesystem::path full = std::filesystem::absolute(path);
    const std::filesystem::path place = is_database() || std::filesystem::is_directory(full)
                                            ? std::filesystem::weakly_canonical(full)
                                            : std::filesystem::weakly_canonical(full.parent_path()) / full.filename();
    return scheme + ":" + (place.has_filename() ? place : place.parent_path()).string();
  }
  Address full = *this;
  for (Host& host : full.hosts) {
    if (host.port.empty()) host.port = default_port();
  }
  return full.display() + (ssh.empty() ? "" : " via " + ssh);
}

std::string without_secret_values(const std::string& command) {
  static const std::regex secret(
      R"re(((?:secret|token|pass|auth|(?:api|access|private)[_-]?key)=|-(?:secret|token|pass|auth|(?:api|access|private)[_-]?key) +))re"
      R"re((?:'[^']*'|"[^"]*"|[^\s'"])+)re",
      std::regex::icase);
  return std::regex_replace(command.substr(0, 4096), secret, "$1...") +
         command.substr(std::min<size_t>(command.size(), 4096));
}

std::string without_credentials(const std::string& text) {
  const std::string lower = lowercase(text);
  size_t start = std::min({lower.find("://"), lower.find("password"), lower.find("pwd")});
  if (const size_t at = text.find('@'); at != std::string::npos) {
    const size_t space = text.rfind(' ', std::min(at, text.find(':')));
    start = std::min(start, space == std::string::npos ? 0 : space + 1);
  }
  if (start == std::string::npos) return text;
  if (lower.compare(start, 8, "password") == 0) start += 8;
  return text.substr(0, start) + "...";
}

}  // namespace syncline
