#include "drivers/mysql/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/strings.h"

namespace syncline::mysql {
namespace {

using Values = std::map<std::string, std::string>;

constexpr std::array<std::string_view, 16> kNames = {"user",
                                                     "password",
                                                     "host",
                                                     "port",
                                                     "database",
                                                     "socket",
                                                     "connect-timeout",
                                                     "ssl",
                                                     "ssl-mode",
                                                     "ssl-ca",
                                                     "ssl-capath",
                                                     "ssl-cert",
                                                     "ssl-key",
                                                     "ssl-crl",
                                                     "tls-version",
                                                     "ssl-verify-server-cert"};

std::string option_name(std::string_view text) {
  std::string name = lowercase(trimmed(text));
  std::ranges::replace(name, '_', '-');
  return name == "sslmode" ? "ssl-mode" : name;
}

std::string option_value(std::string_view text) {
  text = trimmed(text);
  const char quote = text.starts_with('"') || text.starts_with('\'') ? text[0] : '\0';
  const size_t closing = quote == '\0' ? 0 : text.rfind(quote);
  text = closing > 0 ? text.substr(1, closing - 1) : trimmed(text.substr(0, text.find('#')));
  std::string value;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t escape = text[i] == '\\' && i + 1 < text.size() ? std::string_view("btnrs\\\"'").find(text[i + 1]) : 8;
    value += escape < 8 ? "\b\t\n\r \\\"'"[escape] : text[i];
    if (escape < 8) ++i;
  }
  return value;
}

Values read_option_file() {
  Values values;
  const char* home = std::getenv("HOME");
  std::ifstream file(fmt::format("{}/.my.cnf", home == nullptr ? "" : home));
  bool for_clients = false;
  for (std::string text; std::getline(file, text);) {
    std::string_view line = text;
    line = trimmed(line.substr(line.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    if (line.starts_with('[')) {
      const std::string group = option_name(line.substr(1, line.find(']') - 1));
      for_clients = group == "client" || group == "client-mariadb" || group == "client-server";
    } else if (for_clients) {
      const size_t equals = line.find('=');
      const std::string name = option_name(line.substr(0, equals));
      if (equals != std::string_view::npos) {
        values[name] = option_value(line.substr(equals + 1));
      } else if (name == "skip-ssl") {
        values["ssl"] = "0";
      } else if (name.starts_with("ssl")) {
        values[name] = "1";
      }
    }
  }
  return values;
}

bool is_on(const std::string& name, std::string_view text) {
  const std::string value = lowercase(text);
  if (value == "1" || value == "true" || value == "on") return true;
  if (value == "0" || value == "false" || value == "off") return false;
  throw Error(ErrorKind::Usage, name + " must be true or false");
}

TlsMode tls_mode(const Options& options) {
  if (const char* text = options.find("ssl-mode")) {
    static const std::map<std::string, TlsMode> modes = {{"disabled", TlsMode::Disabled},
                                                         {"preferred", TlsMode::Preferred},
                                                         {"required", TlsMode::Required},
                                                         {"verify-ca", TlsMode::VerifyCa},
                                                         {"verify-identity", TlsMode::VerifyIdentity}};
    const auto found = modes.find(option_name(text));
    if (found == modes.end()) {
      throw Error(ErrorKind::Usage, "unknown ssl-mode",
                  "Use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.");
    }
    return found->second;
  }
  const char* verify = options.find("ssl-verify-server-cert");
  if (verify != nullptr && is_on("ssl-verify-server-cert", verify)) return TlsMode::VerifyIdentity;
  const char* ssl = options.find("ssl");
  if (ssl != nullptr && !is_on("ssl", ssl)) return TlsMode::Disabled;
  if (options.find("ssl-ca") != nullptr || options.find("ssl-capath") != nullptr) return TlsMode::VerifyCa;
  return ssl != nullptr ? TlsMode::Required : TlsMode::Preferred;
}

}  // namespace

const char* Options::find(const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : found->second.c_str();
}

Options Options::resolve(const Address& address) {
  if (address.hosts.size() > 1) throw Error(ErrorKind::Usage, "a MySQL address takes one host");
  Values given;
  if (const char* password = std::getenv("MYSQL_PWD")) given["password"] = password;
  const Address::Host host = address.hosts.empty() ? Address::Host() : address.hosts[0];
  for (const auto& [name, value] : Values{{"user", address.user},
                                          {"password", address.password},
                                          {"host", host.name},
                                          {"port", host.port},
                                          {"database", address.path}}) {
    if (!value.empty()) given[name] = value;
  }
  for (const auto& [text, value] : address.parameters) {
    const std::string name = option_name(text);
    if (std::ranges::count(kNames, name) == 0) {
      throw Error(ErrorKind::Usage, fmt::format("the address has an unknown parameter, {}", text),
                  fmt::format("The parameters are {}.", fmt::join(kNames, ", ")));
    }
    given[name] = value;
  }
  if (address.tunnel_port != 0) {
    given["host"] = "127.0.0.1";
    given["port"] = std::to_string(address.tunnel_port);
  }
  Options options{.values = read_option_file()};
  if (given.contains("ssl") || given.contains("ssl-verify-server-cert")) options.values.erase("ssl-mode");
  // The library takes "localhost" to mean the default socket, which would reach another server than the port names.
  if (given.contains("port") && !given.contains("socket")) options.values["protocol"] = "tcp";
  for (const auto& [name, value] : given) options.values[name] = value;
  if (options.find("database") == nullptr) {
    throw Error(ErrorKind::Usage, "the address names no database", "Write mysql://USER@HOST/DATABASE.");
  }
  for (const char* name : {"port", "connect-timeout"}) {
    if (options.find(name) != nullptr && !parse_number<std::uint16_t>(options.find(name))) {
      throw Error(ErrorKind::Usage, fmt::format("{} must be a number", name));
    }
  }
  options.tls = tls_mode(options);
  return options;
}

}  // namespace syncline::mysql
