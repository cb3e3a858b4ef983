#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syncline {

// Values to keep out of what a script or another program says, also as they are spelled in a URL or in JSON.
class Secrets {
 public:
  explicit Secrets(const std::vector<std::string>& values = {});

  [[nodiscard]] bool are_in(std::string_view text, size_t least_size) const;
  [[nodiscard]] std::string taken_out_of(std::string text) const;
  // The same, without control characters, which a terminal would obey.
  [[nodiscard]] std::string for_log(std::string text) const;

 private:
  std::vector<std::string> forms_;
};

}  // namespace syncline
