#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "base/error.h"
#include "data/conversion.h"
#include "data/row_codec.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "drivers/postgres/wire.h"

namespace syncline {
namespace {

template <class Number>
Number any_in(Number low, Number high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high));
}

std::string any_decimal() {
  const auto digits = rc::gen::container<std::string>(rc::gen::elementOf(std::string("00000123456789")));
  std::string whole = *digits;
  whole.erase(0, whole.find_first_not_of('0'));
  const std::string fraction = *digits;
  const bool negative = *rc::gen::arbitrary<bool>() && !whole.empty();
  return (negative ? "-" : "") + (whole.empty() ? "0" : whole) + (fraction.empty() ? "" : "." + fraction);
}

std::string bytes_of(const Value& value) {
  Buffer out;
  encode_row(out, {&value, 1});
  return std::string(out.view());
}

bool survives_text(const Value& value, Kind kind) {
  Arena arena;
  Value copy = value;
  return Conversion(Type::of(kind), Type::of(Kind::Text)).apply(copy, arena) == nullptr &&
         Conversion(Type::of(Kind::Text), Type::of(kind)).apply(copy, arena) == nullptr &&
         bytes_of(copy) == bytes_of(value);
}

bool survives_wire(const Value& value, postgres::Codec codec) {
  Buffer out;

  postgres::encode_tuple(out, {&value, 1}, {}, {&codec, 1});
  Batch batch(1);
  postgres::decode_tuple(out.view(), {&codec, 1}, batch);
  return bytes_of(batch[0][0]) == bytes_of(value);
}

TEST(TextForm, IsLossless) {
  EXPECT_TRUE(rc::check([] {
    RC_ASSERT(survives_text(Value::of_integer(any_in<std::int64_t>(-2'451'545, 2'145'031'948)), Kind::Date));
    RC_ASSERT(survives_text(Value::of_integer(any_in<std::int64_t>(-800'000, 3'000'000)), Kind::Date));
    const auto micros = any_in<std::int64_t>(-211'813'488'000'000'000, 9'000'000'000'000'000'000);
    RC_ASSERT(survives_text(Value::of_integer(micros), Kind::Timestamp));
    RC_ASSERT(survives_text(Value::of_integer(micros), Kind::TimestampTz));
    RC_ASSERT(survives_text(Value::of_integer(micros % 3'020'400'000'000), Kind::Duration));
    RC_ASSERT(survives_text(Value::of_integer(*rc::gen::arbitrary<std::int64_t>()), Kind::Integer));
  }));
}

TEST(TextForm, KnowsTheCalendar) {
  Buffer scratch;
  EXPECT_EQ(text_form(Value::of_integer(-2'451'545), Kind::Date, scratch), "4714-11-24 BC");  // Julian day 0
  EXPECT_EQ(text_form(Value::of_integer(-1), Kind::TimestampTz, scratch), "1999-12-31 23:59:59.999999+00:00");
  EXPECT_EQ(temporal::parse_timestamp("2000-01-01T05:45+05:45", true), 0);
  for (const char* text : {"1900-02-29", "0000-01-01", "2024-1-02", "2024-01-02 "})
    EXPECT_FALSE(temporal::parse_date(text));
  EXPECT_FALSE(temporal::parse_time("01:02:03.1234567"));
}

TEST(Conversion, ADoubleComesBackFromADecimal) {
  EXPECT_TRUE(rc::check([] {
    const auto number = std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
    RC_PRE(std::isfinite(number) && number != 0);
    Arena arena;
    Value value = Value::of_real(number);
    RC_ASSERT(Conversion(Type::of(Kind::Float), Type::of(Kind::Decimal)).apply(value, arena) == nullptr);
    RC_ASSERT(Conversion(Type::of(Kind::Decimal), Type::of(Kind::Float)).apply(value, arena) == nullptr);
    RC_ASSERT(value.real() == number);
  }));
}

TEST(Conversion, JsonWhoseNumbersWouldBeRoundedIsRefused) {
  Arena arena;
  Conversion conversion(Type::of(Kind::Json), {.kind = Kind::Json, .binary_numbers = true});
  Value fine = Value::of_text(R"({"0.12345678901234567890\"": [18446744073709551615, -0.1, 2e10]})");
  EXPECT_EQ(conversion.apply(fine, arena), nullptr);
  Value rounded = Value::of_text("[0.12345678901234567890]");
  EXPECT_NE(conversion.apply(rounded, arena), nullptr);
}

TEST(PostgresWire, DecimalsComeBack) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = any_decimal();
    RC_ASSERT(survives_wire(Value::of_text(text), postgres::Codec::Numeric));
  }));
  for (const char* text : {"-0.05", "0.00", "-92233720368547758.08"}) {
    EXPECT_TRUE(survives_wire(Value::of_text(text), postgres::Codec::Money)) << text;
  }
}

TEST(PostgresWire, ReadsAServersBytesAndNoPartOfThem) {
  // numeric_send(-0.00012300)
  const std::string_view tuple("\0\1\0\0\0\x0c\0\2\xff\xff\x40\0\0\x08\0\1\x08\xfc", 18);
  const postgres::Codec codec = postgres::Codec::Numeric;
  Batch batch(1);
  postgres::decode_tuple(tuple, {&codec, 1}, batch);
  EXPECT_EQ(batch[0][0].bytes(), "-0.00012300");
  for (size_t size = 1; size < tuple.size(); ++size) {
    EXPECT_THROW(postgres::decode_tuple(tuple.substr(0, size), {&codec, 1}, batch), Error);
  }
}

}  // namespace
}  // namespace syncline
