// What users type, and the values that servers send.
#include <fmt/core.h>

#include "base/address.h"
#include "base/error.h"
#include "base/strings.h"
#include "config/cron.h"
#include "config/options.h"
#include "config/values.h"
#include "data/conversion.h"
#include "data/row_codec.h"
#include "data/text_form.h"
#include "drivers/mysql/fields.h"
#include "drivers/mysql/types.h"
#include "drivers/postgres/types.h"
#include "drivers/postgres/wire.h"
#include "drivers/sqlite/types.h"
#include "parsers.h"

namespace syncline::fuzz {
namespace {

std::vector<Type> all_types() {
  std::vector<Type> types;
  for (const std::string_view name :
       split("boolean|smallint|bigint|real|double precision|numeric|numeric(9,2)|money|text|character(3)|bytea|date|"
             "time(3) without time zone|timestamp without time zone|timestamp(0) with time zone|interval|uuid|jsonb|"
             "bit(5)",
             '|'))
    types.push_back(postgres::describe_type(std::string(name)));
  for (const std::string_view name :
       split("tinyint(1)|bigint unsigned|float|double(6,2)|decimal(20,4)|varchar(5)|binary(3)|date|time(6)|datetime(2)|"
             "timestamp|year|bit(9)|enum('a','b')|set('a','b')|json|geometry",
             '|'))
    types.push_back(mysql::describe_type("mysql", std::string(name), name == "varchar(5)" ? "latin1_bin" : ""));
  for (const std::string_view name : split("INTEGER|REAL|TEXT|DECIMAL(9,2)|DATETIME|BLOB|BOOLEAN|UUID", '|'))
    types.push_back(sqlite::describe_type(std::string(name)));
  return types;
}

// As the type's own driver would deliver these bytes.
Value value_of(std::string_view bytes, const Type& type, Arena& arena) {
  if (type.engine == postgres::kEngine) return postgres::decode_field(bytes, postgres::codec_of(type), arena);
  if (type.engine == "mysql") return mysql::value_of_field(arena.keep(bytes), type, arena);
  if (const auto number = parse_number<std::int64_t>(bytes)) return Value::of_integer(*number);
  if (const auto real = parse_number<double>(bytes); real && *real == *real) return Value::of_real(*real);
  return bytes.starts_with('\0') ? Value::of_blob(bytes) : Value::of_text(bytes);
}

}  // namespace

void feed_address(std::string_view bytes) {
  static_cast<void>(without_credentials(std::string(bytes)));
  std::string text(bytes);
  const bool has_login = text.find("://u:@") == text.find(':') && text.find(':') != std::string::npos;
  if (has_login) text.insert(text.find('@'), "\x01hidden");
  const auto hides = [&](const std::string& shown) {
    require(!has_login || bytes.find('\x01') != std::string::npos || shown.find("\x01hidden") == std::string::npos,
            "a password is never shown");
  };
  try {
    if (const Address address = Address::parse(text); address.is_url()) hides(address.display() + address.canonical());
  } catch (const Error& error) {
    hides(error.what());
  }
}

void feed_setting(std::string_view bytes) {
  const size_t choice = take_choice(bytes, sync_options().size() + 3);
  if (SyncOptions options; choice >= 3) {
    if (bytes.find('\0') == std::string_view::npos) sync_options()[choice - 3].set(options, bytes);
    TableOptions::from(options.each_table);
  } else if (choice == 0) {
    const std::chrono::sys_seconds now(std::chrono::hours(500'000));
    require(Cron(bytes, "Europe/Berlin").next_after(now) > now, "a schedule goes forward");
  } else {
    choice == 1 ? parse_moment(bytes) : parse_period(bytes).count();
  }
}

void feed_value(std::string_view bytes) {
  static const std::vector<Type> types = all_types();
  const Type& from = types[take_choice(bytes, types.size())];
  const Type& to = types[take_choice(bytes, types.size())];
  const bool is_binary = from.kind == Kind::Boolean || from.kind == Kind::Integer || from.kind == Kind::Float ||
                         from.is_dated() || from.kind == Kind::Duration;
  if (from.engine == "mysql" && is_binary) return;  // the client library decodes those
  Arena arena;
  Buffer scratch;
  Value value = value_of(bytes, from, arena);
  static_cast<void>(text_form(value, from, scratch));
  if (Conversion(from, to).apply(value, arena) != nullptr || value.is_null()) return;
  static_cast<void>(text_form(value, to, scratch));
  if (to.engine == "mysql") mysql::field_form(value, to, scratch);
  const postgres::Codec codec = postgres::codec_of(to);
  if (to.engine == postgres::kEngine && codec != postgres::Codec::None)
    postgres::encode_tuple(scratch, {&value, 1}, {}, {&codec, 1});
}

}  // namespace syncline::fuzz
