#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace syncline {

// The parts of a finite decimal in its plain form: no plus sign, exponent or leading zero.
struct Decimal {
  bool negative = false;
  std::string_view whole;     // empty for zero
  std::string_view fraction;  // as written, with its trailing zeros

  // Empty for any other text, such as 007 or 1e3, which would not come back as it was written.
  static std::optional<Decimal> parse(std::string_view text);
  static bool is_special(std::string_view text) { return text == "NaN" || text == "Infinity" || text == "-Infinity"; }

  [[nodiscard]] std::string_view significant_fraction() const {
    return fraction.substr(0, fraction.find_last_not_of('0') + 1);
  }
};

// The shortest plain decimal that reads back as this finite double.
std::string plain_decimal(double number);

// The double whose shortest decimal is equal to this plain one; empty if there is none, so that digits would be lost.
std::optional<double> exact_double(std::string_view decimal);

// The numbers in a JSON text, as they are written.
std::vector<std::string_view> json_numbers(std::string_view json);

}  // namespace syncline
