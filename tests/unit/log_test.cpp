#include <gtest/gtest.h>

#include <map>
#include <random>

#include "../fuzz/decoders.h"
#include "compare/change_fold.h"
#include "drivers/mysql/statements.h"

namespace syncline {
namespace {

using namespace std::string_literals;
using Effect = mysql::LoggedStatement::Effect;

std::string piece(const std::string& bytes) { return static_cast<char>(bytes.size()) + bytes; }

const std::string kRowOfLatin1 = "\x08" + piece("\x17\0\0\0\0\0\0\0\0\2\3\0\7\2\xe9\x80"s);
const std::string kRowOfMoney = "\x01" + piece("I\0\0\0\0N\0\2t\0\0\0\1kt\0\0\0\x0a-$1,234.05"s);

TEST(Logs, DecodeARow) {
  EXPECT_EQ(fuzz::feed_binlog(kRowOfLatin1).last, "é€");
  EXPECT_EQ(fuzz::feed_pgoutput(kRowOfMoney).last, "-1234.05");
}

TEST(Logs, SkipNothingThatTheyDoNotUnderstand) {
  EXPECT_EQ(fuzz::feed_binlog("\x08" + piece("\x63 an event from the future")).doubts, 1U);
  EXPECT_EQ(fuzz::feed_pgoutput("\x01" + piece("Z")).doubts, 1U);
  for (const auto& [row, feed] :
       {std::pair(kRowOfLatin1, &fuzz::feed_binlog), std::pair(kRowOfMoney, &fuzz::feed_pgoutput)}) {
    for (size_t size = 3; size < row.size(); ++size) EXPECT_EQ(feed(row.substr(0, size)).doubts, 1U) << size;
  }
}

TEST(Logs, TakeAnyBytes) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test is seeded
  std::uint64_t changes = 0;
  for (int turn = 0; turn < 20'000; ++turn) {
    std::string bytes = turn % 2 == 0 ? kRowOfLatin1 : kRowOfMoney;
    for (int i = 0; i < 3; ++i) bytes[i == 0 ? 0 : random() % bytes.size()] = static_cast<char>(random());
    changes += (turn % 2 == 0 ? fuzz::feed_binlog : fuzz::feed_pgoutput)(bytes).changes;
  }
  EXPECT_GT(changes, 100U);
}

TEST(LoggedStatement, ErrsTowardsMore) {
  const auto effect = [](const char* text) { return mysql::LoggedStatement(text, "shop").effect(); };
  EXPECT_EQ(effect("/* app */ -- x\n TRUNCATE t"), Effect::Truncates);
  EXPECT_EQ(effect("/*!40000 ALTER TABLE t DISABLE KEYS */"), Effect::Redefines);
  EXPECT_EQ(effect("CREATE OR REPLACE TABLE t (a int)"), Effect::Redefines);
  EXPECT_EQ(effect("SET STATEMENT a = 1 FOR DELETE FROM t"), Effect::Anything);
  EXPECT_EQ(effect("INSERT INTO mysql.rds_heartbeat2 VALUES (1)"), Effect::None);
  EXPECT_TRUE(mysql::LoggedStatement("RENAME TABLE a TO `Shop`.`T`", "other").may_name("shop", "t"));
  EXPECT_TRUE(mysql::LoggedStatement("DROP DATABASE shop", "").may_name("shop", "t"));
  EXPECT_FALSE(mysql::LoggedStatement("DROP TABLE t", "other").may_name("shop", "t"));
}

TEST(ChangeFold, KeepsEachKeysLastRecordWhateverItsMemory) {
  for (const size_t memory_bytes : {size_t{20'000}, size_t{1} << 24U}) {
    std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test is seeded
    ChangeFold fold(2'000'000, memory_bytes);
    std::map<std::uint64_t, std::string> last;
    for (int turn = 0; turn < 30'000; ++turn) {
      const std::uint64_t key = turn % 2 == 0 ? 7 : random() % 5000;
      fold.add({.identity = {key, 0}, .position = static_cast<std::int64_t>(key / 3)},
               last[key] = std::to_string(key) + " " + std::to_string(turn));
    }
    fold.drain(
        [&](std::string_view record) { EXPECT_EQ(last.extract(std::stoull(std::string(record))).mapped(), record); });
    EXPECT_TRUE(last.empty());
  }
}

}  // namespace
}  // namespace syncline
