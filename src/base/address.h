#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace syncline {

// Where a database, a file or a script is. Only `password` and `parameters` can hold secrets.
struct Address {
  struct Host {
    std::string name;
    std::string port;

    bool operator==(const Host&) const = default;
  };

  std::string scheme;  // "postgres", "mysql", "sqlite", "file", "script", "adapter", "site", "kafka", "singer", "odbc"
  std::string user;
  std::string password;
  std::vector<Host> hosts;
  std::string path;  // a database's name, a prefix, a command or a path; for a file, - is the standard input or output
  std::vector<std::pair<std::string, std::string>> parameters;
  std::string ssh;      // the host to go through, if any
  int tunnel_port = 0;  // where that makes the database appear on this machine

  bool operator==(const Address&) const = default;

  // Throws ErrorKind::Usage. The message never quotes a URL, in which any part may be a misplaced password.
  static Address parse(std::string_view text);

  [[nodiscard]] bool is_database() const { return scheme == "postgres" || scheme == "mysql" || scheme == "sqlite"; }
  // Its path is a name from the job file.
  [[nodiscard]] bool is_named() const { return scheme == "adapter" || scheme == "site"; }
  [[nodiscard]] bool is_stream() const { return scheme == "file" && path == "-"; }
  // The standard input or output, or a pipe.
  [[nodiscard]] bool is_used_once() const;
  [[nodiscard]] bool is_url() const { return scheme == "postgres" || scheme == "mysql" || scheme == "kafka"; }
  [[nodiscard]] bool is_path() const {
    return scheme.empty() || scheme == "sqlite" || scheme == "script" || (scheme == "file" && !is_stream());
  }

  // Scheme, hosts and path: safe to print and to store.
  [[nodiscard]] std::string display() const;
  [[nodiscard]] std::string default_port() const;
  // Identity::address, as far as it can be known without connecting.
  [[nodiscard]] std::string canonical() const;
};

// Whether a setting of this name is likely to be a secret.
bool names_secret(std::string_view name);

// Empty if a % is not followed by the code of a character.
std::optional<std::string> percent_decoded(std::string_view text);

// Of a shell command: hides the values of variables and flags such as API_KEY=... and --token ...
std::string without_secret_values(const std::string& command);

// Hides what may be credentials in text that quotes a command line.
std::string without_credentials(const std::string& text);

}  // namespace syncline
