#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "base/cancellation.h"
#include "base/file.h"
#include "base/secrets.h"
#include "drivers/records/input.h"
#include "net/http_client.h"

namespace syncline::script {

// All that a script can reach outside itself and its job: files, HTTP and the log.
class Services {
 public:
  // `secrets` are the values that no message may show.
  Services(std::string script_name, const std::vector<std::string>& secrets)
      : script_name_(std::move(script_name)), secrets_(secrets) {}

  // Gives JSON. An Error is for the script to catch.
  std::string call(std::string_view service, const nlohmann::json& arguments, Cancellation& cancellation);

  [[nodiscard]] const Secrets& secrets() const { return secrets_; }

 private:
  struct OpenFile {
    File file;
    std::string name;
    std::unique_ptr<records::Input> text;  // if it is read
    std::string rest;                      // a line that has begun
    std::uint64_t line = 1;
  };

  std::string open(File file, const std::string& name);
  static std::string read_lines(OpenFile& open);
  std::string request(const nlohmann::json& wanted, Cancellation& cancellation);
  void log(const std::string& text) const;

  std::string script_name_;
  Secrets secrets_;
  std::map<int, OpenFile> files_;
  int last_handle_ = 0;
  std::unique_ptr<HttpClient> http_;
};

}  // namespace syncline::script
