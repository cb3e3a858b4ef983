#include "config/cron.h"

#include <date/tz.h>
#include <fmt/core.h>

#include <map>

#include "base/error.h"
#include "base/strings.h"

namespace syncline {
namespace {

namespace chrono = std::chrono;

struct Field {
  const char* name;
  int least;
  int most;
  std::string_view words;  // from the least on
};

int parse_value(std::string_view text, const Field& field) {
  const std::vector<std::string_view> words = split(field.words, ' ');
  if (const auto word = std::ranges::find(words, lowercase(text)); word != words.end())
    return field.least + static_cast<int>(word - words.begin());
  const std::optional<int> number = parse_number<int>(text);
  if (!number || *number < field.least || *number > field.most)
    throw Error(ErrorKind::Usage,
                fmt::format("the {} '{}' is not from {} to {}", field.name, text, field.least, field.most));
  return *number;
}

std::bitset<60> parse_field(std::string_view text, const Field& field) {
  std::bitset<60> set;
  for (const std::string_view part : split(text, ',')) {
    const std::string_view range = part.substr(0, part.find('/'));
    const bool has_step = range.size() < part.size();
    const int step = has_step ? parse_value(part.substr(range.size() + 1), {"step", 1, field.most, ""}) : 1;
    const size_t dash = range.find('-');
    const int first = range == "*" ? field.least : parse_value(range.substr(0, dash), field);
    int last = range == "*" || has_step ? field.most : first;
    if (dash != std::string_view::npos) last = parse_value(range.substr(dash + 1), field);
    if (last == 0 && first > 0 && field.most == 7) last = 7;  // sat-sun
    if (last < first) throw Error(ErrorKind::Usage, fmt::format("the range {} goes backwards", range));
    for (int value = first; value <= last; value += step) set.set(value);
  }
  return set;
}

}  // namespace

Cron::Cron(std::string_view expression, std::string zone) : expression_(trimmed(expression)), zone_(std::move(zone)) {
  static const std::map<std::string, std::string> kNamed = {{"@hourly", "0 * * * *"},
                                                            {"@daily", "0 0 * * *"},
                                                            {"@weekly", "0 0 * * 0"},
                                                            {"@monthly", "0 0 1 * *"},
                                                            {"@yearly", "0 0 1 1 *"}};
  std::ranges::replace(expression_, '\t', ' ');
  std::vector<std::string_view> fields =
      split(kNamed.contains(expression_) ? kNamed.at(expression_) : expression_, ' ');
  std::erase(fields, "");
  if (fields.size() != 5)
    throw Error(ErrorKind::Usage, "expected minute, hour, day, month and weekday, such as 30 2 * * 1-5");
  minutes_ = parse_field(fields[0], {"minute", 0, 59, ""});
  hours_ = parse_field(fields[1], {"hour", 0, 23, ""});
  days_ = parse_field(fields[2], {"day", 1, 31, ""});
  months_ = parse_field(fields[3], {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"});
  weekdays_ = parse_field(fields[4], {"weekday", 0, 7, "sun mon tue wed thu fri sat"});
  if (weekdays_[7]) weekdays_.set(0);
  takes_either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  try {
    date::locate_zone(zone_);
  } catch (const std::runtime_error&) {
    throw Error(ErrorKind::Usage, "unknown time zone " + zone_, "Write one such as Europe/Berlin. It needs tzdata.");
  }
  (void)next_after(chrono::floor<chrono::seconds>(chrono::system_clock::now()));
}

bool Cron::takes(chrono::sys_days day) const {
  const chrono::year_month_day parts(day);
  const bool by_number = days_[static_cast<unsigned>(parts.day())];
  const bool by_name = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(parts.month())] &&
         (takes_either_day_ ? by_number || by_name : by_number && by_name);
}

chrono::sys_seconds Cron::next_after(chrono::sys_seconds time) const {
  constexpr int kMostDays = 40 * 366;  // until a 29 February falls on a given weekday
  const date::time_zone& zone = *date::locate_zone(zone_);
  const chrono::sys_days today(chrono::floor<chrono::days>(zone.to_local(time).time_since_epoch()));
  for (chrono::sys_days day = today; day < today + chrono::days(kMostDays); day += chrono::days(1)) {
    chrono::sys_seconds best = chrono::sys_seconds::max();
    for (int minute = takes(day) ? 0 : 1440; minute < 1440; ++minute) {
      if (!hours_[minute / 60] || !minutes_[minute % 60]) continue;
      const date::local_seconds local(day.time_since_epoch() + chrono::minutes(minute));
      chrono::sys_seconds moment = zone.to_sys(local, date::choose::earliest);
      if (moment <= time && hours_.count() == 24) moment = zone.to_sys(local, date::choose::latest);
      if (moment > time) best = std::min(best, moment);
    }
    if (best != chrono::sys_seconds::max()) return best;
  }
  throw Error(ErrorKind::Usage, "that day never comes");
}

}  // namespace syncline
