#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace syncline {

// Where a database is. Only `password` and `parameters` can hold secrets.
struct Address {
  struct Host {
    std::string name;
    std::string port;
  };

  std::string scheme;  // "postgres", "mysql" or "sqlite"
  std::string user;
  std::string password;
  std::vector<Host> hosts;
  std::string path;  // a database's name, or a file's path
  std::vector<std::pair<std::string, std::string>> parameters;

  // Throws ErrorKind::Usage. The message never quotes a URL, in which any part may be a misplaced password.
  static Address parse(std::string_view text);

  // Scheme, hosts and path: safe to print and to store.
  [[nodiscard]] std::string display() const;
};

// Hides what may be credentials in text that quotes a command line.
std::string without_credentials(const std::string& text);

}  // namespace syncline
