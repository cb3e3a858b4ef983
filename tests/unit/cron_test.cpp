#include "config/cron.h"

#include <date/date.h>
#include <gtest/gtest.h>

#include <sstream>

#include "base/error.h"

namespace syncline {
namespace {

// The next times after this one, all in UTC.
std::string next(const char* expression, const char* zone, const char* after, int count) {
  std::chrono::sys_seconds time;
  std::istringstream(after) >> date::parse("%F %R", time);
  const Cron cron(expression, zone);
  std::string all;
  for (int i = 0; i < count; ++i) all += date::format(i > 0 ? ", %m-%d %R" : "%m-%d %R", time = cron.next_after(time));
  return all;
}

TEST(Cron, TakesListsRangesStepsAndNames) {
  EXPECT_EQ(next("*/20 9-10 * * mon-fri", "UTC", "2027-01-08 10:20", 2), "01-08 10:40, 01-11 09:00");
  EXPECT_EQ(next("0 0 29 feb *", "UTC", "2027-01-01 00:00", 1), "02-29 00:00");
  EXPECT_EQ(next("5 4 * * 7", "UTC", "2027-01-01 00:00", 1), "01-03 04:05");
  EXPECT_EQ(next("@monthly", "Asia/Kathmandu", "2027-01-01 00:00", 1), "01-31 18:15");
}

TEST(Cron, TakesEitherDayIfBothAreGiven) {
  EXPECT_EQ(next("0 0 13 * 5", "UTC", "2027-01-07 00:00", 3), "01-08 00:00, 01-13 00:00, 01-15 00:00");
}

TEST(Cron, RunsOnceAtAClockChange) {
  EXPECT_EQ(next("30 2 * * *", "Europe/Berlin", "2027-03-27 12:00", 2), "03-28 01:00, 03-29 00:30");
  EXPECT_EQ(next("30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", 2), "10-31 00:30, 11-01 01:30");
  EXPECT_EQ(next("30 * * * *", "Europe/Berlin", "2027-10-31 00:00", 3), "10-31 00:30, 10-31 01:30, 10-31 02:30");
}

TEST(Cron, RefusesWhatNeverComesOrIsNoExpression) {
  for (const char* expression : {"0 0 30 2 *", "60 * * * *", "* * * *", "*/0 * * * *", "0 0 * * * *", ""})
    EXPECT_THROW(Cron(expression, "UTC"), Error) << expression;
  EXPECT_THROW(Cron("@daily", "Europe/Atlantis"), Error);
}

}  // namespace
}  // namespace syncline
