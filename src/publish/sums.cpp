#include "publish/sums.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/strings.h"
#include "data/conversion.h"
#include "data/decimal.h"

namespace syncline {
namespace {

__extension__ using Wide = __int128;
constexpr size_t kMostDigits = 36;

// A double counts as its shortest decimal, so that 0.1 + 0.2 is 0.3 in whichever order the changes come.
std::optional<std::string> digits_of(const Value& value) {
  if (value.is_integer()) return std::to_string(value.integer());
  if (value.is_real()) return std::isfinite(value.real()) ? std::optional(plain_decimal(value.real())) : std::nullopt;
  return value.is_text() ? std::optional<std::string>(value.bytes()) : std::nullopt;
}

std::optional<std::string> exact_sum(const std::array<Value, 3>& terms) {
  std::array<std::string, 3> texts;
  std::array<Decimal, 3> numbers;
  size_t scale = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    texts.at(i) = digits_of(terms.at(i)).value_or("");
    const auto number = Decimal::parse(texts.at(i));
    if (!number) return std::nullopt;
    numbers.at(i) = *number;
    scale = std::max(scale, number->significant_fraction().size());
  }
  Wide sum = 0;
  for (const Decimal& number : numbers) {
    if (number.whole.size() + scale > kMostDigits) return std::nullopt;
    Wide units = 0;
    for (const char digit : fmt::format("{}{:0<{}}", number.whole, number.significant_fraction(), scale))
      units = units * 10 + (digit - '0');
    sum += number.negative == (&number == &numbers[1]) ? units : -units;
  }
  std::string text = fmt::format("{:0>{}}", fmt::to_string(sum < 0 ? -sum : sum), scale + 1);
  if (scale > 0) text.insert(text.size() - scale, 1, '.');
  return fmt::format("{}{}", sum < 0 ? "-" : "", text);
}

}  // namespace

std::optional<Value> add_difference(const Value& value, const Value& from, const Value& to, const Type& type,
                                    Arena& arena) {
  const std::array terms = {value, from.is_null() ? Value::of_integer(0) : from, to};
  const std::optional<std::string> text = exact_sum(terms);
  Value sum;
  Kind kind = Kind::Decimal;
  const auto as_real = [](const Value& term) {
    return term.is_real() ? term.real() : static_cast<double>(term.integer());
  };
  if (std::ranges::any_of(terms, &Value::is_real)) {
    if (!std::ranges::all_of(terms, [](const Value& term) { return term.is_real() || term.is_integer(); }))
      return std::nullopt;
    const double real = text ? std::stod(*text) : as_real(terms[0]) + (as_real(terms[2]) - as_real(terms[1]));
    sum = Value::of_real(type.single ? static_cast<float>(real) : real);
    kind = Kind::Float;
  } else if (!text) {
    return std::nullopt;
  } else if (const auto whole = parse_number<std::int64_t>(*text); whole && value.is_integer()) {
    sum = Value::of_integer(*whole);
    kind = Kind::Integer;
  } else {
    sum = Value::of_text(arena.keep(*text));
  }
  if (Conversion(Type::of(kind), type).apply(sum, arena) != nullptr) return std::nullopt;
  return sum;
}

}  // namespace syncline
