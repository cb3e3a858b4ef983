#include "drivers/sql/cursors.h"

#include <fmt/format.h>

#include <cmath>
#include "base/strings.h"
#include "data/decimal.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "drivers/sql/clauses.h"

namespace syncline::sql {
namespace {

// Modulo 2^64.
std::uint64_t wrapped(std::string_view digits) {
  const bool negative = digits.starts_with('-');
  std::uint64_t number = 0;
  for (const char digit : digits.substr(negative ? 1 : 0)) number = number * 10 + (digit - '0');
  return negative ? -number : number;
}

bool is_number(const Type& type) {
  return type.kind == Kind::Integer || type.kind == Kind::Decimal || type.kind == Kind::Float;
}

// A number may be a Unix time in any unit. Leaves out those that would lie after this hour, and in this age.
std::string unless_unix_time(const std::string& column, int hours_ahead) {
  constexpr double kUnixTimeOf2000 = 946'684'800;
  const double seconds =
      kUnixTimeOf2000 + static_cast<double>(temporal::now()) / temporal::kMicrosPerSecond + hours_ahead * 3600.0;
  std::string condition;
  for (const double unit : {1.0, 1e3, 1e6, 1e9})
    condition += fmt::format(" AND {} NOT BETWEEN {:.0f} AND {:.0f}", column, seconds * unit,
                             std::min(seconds * unit * 200, 9e18));
  return condition;
}

std::string own_clock(int hours_ahead) {
  const std::int64_t now = temporal::now() / temporal::kMicrosPerSecond * temporal::kMicrosPerSecond;
  Buffer scratch;
  return std::string(
      text_form(Value::of_integer(now + temporal::micros_of(hours_ahead, 0, 1, 0)), Kind::Timestamp, scratch));
}

// A float's text is rounded, perhaps upwards.
std::string lower_bound(const std::string& value, const Type& type) {
  const auto real = type.kind == Kind::Float || type.loose ? parse_number<double>(value) : std::nullopt;
  if (!real || !std::isfinite(*real) || (type.kind != Kind::Float && parse_number<std::int64_t>(value))) return value;
  return plain_decimal(*real - std::abs(*real) * (type.single ? 1e-5 : 1e-14));
}

}  // namespace

std::string SqlCursors::highest(const Table& table, const Column& cursor, int skipped,
                                std::optional<int> most_hours_ahead) {
  const std::string name = session_.quote(cursor.name);
  std::string condition = "IS NOT NULL";
  if (most_hours_ahead && !is_number(cursor.type)) {
    condition = "<= " + (dialect_.clock.empty() ? session_.text_literal(own_clock(*most_hours_ahead))
                                                : fmt::format(fmt::runtime(dialect_.clock), *most_hours_ahead));
  }
  if (most_hours_ahead && (is_number(cursor.type) || cursor.type.loose))
    condition += unless_unix_time(name, *most_hours_ahead);
  const TextRows rows =
      skipped == 0
          ? dialect_.query(table, fmt::format("SELECT max({})", name), fmt::format("WHERE {} {}", name, condition))
          : dialect_.query(table, "SELECT " + name,
                           fmt::format("WHERE {} {} ORDER BY 1 DESC {}", name, condition,
                                       fmt::format(fmt::runtime(dialect_.nth_row), skipped)));
  // A loose column may hold anything, and what is not plain text is of no use as a bound.
  const auto plain = [](char c) { return c >= ' ' && c <= '~'; };
  return rows.empty() || !std::ranges::all_of(rows[0][0], plain) ? "" : rows[0][0];
}

std::string SqlCursors::condition(const Column& cursor, const Since& since) const {
  const std::string name = session_.quote(cursor.name);
  if (since.value.empty()) return since.with_nulls ? "1 = 1" : name + " IS NOT NULL";
  const std::string value = since.inclusive ? lower_bound(since.value, cursor.type) : since.value;
  const bool bare = (is_number(cursor.type) || cursor.type.loose) && Decimal::parse(value);
  return fmt::format("({0} {1} {2} {3} {0} IS {4}NULL)", name, since.inclusive ? ">=" : ">",
                     bare ? value : session_.text_literal(value), since.with_nulls ? "OR" : "AND",
                     since.with_nulls ? "" : "NOT ");
}

std::optional<std::vector<CensusRange>> take_census(Session& session, const CensusRequest& request,
                                                    const CensusSql& parts) {
  const auto whole_if = [&](const std::string& first, const char* joint, const std::string& second) {
    return fmt::format("CASE WHEN ({}) {} ({}) THEN {} ELSE 0 END", first, joint, second, parts.whole_hash);
  };
  const std::string& was = request.was_recent;
  const std::string& is = request.is_recent;
  // No row is hashed twice.
  const std::string moved =
      was == is ? "0, 0" : fmt::format("sum({}), sum({})", whole_if(was, "AND NOT", is), whole_if(is, "AND NOT", was));
  const TextRows rows =
      session.query(fmt::format("SELECT {}, count(*), sum({} + {}), {} FROM {} WHERE {} AND {} GROUP BY 1 LIMIT {}",
                                parts.range, parts.telling_hash, whole_if(was, "AND", is), moved, parts.from,
                                filter_condition(request.rows.filter), parts.condition, request.most_ranges + 1));
  if (rows.size() > request.most_ranges) return std::nullopt;
  std::vector<CensusRange> ranges;
  ranges.reserve(rows.size());
  for (const TextRow& row : rows) {
    ranges.push_back({static_cast<std::int64_t>(wrapped(row[0])), wrapped(row[1]), wrapped(row[2]) + wrapped(row[3]),
                      wrapped(row[2]) + wrapped(row[4])});
  }
  return ranges;
}

}  // namespace syncline::sql
