#include "ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace simulator {

constexpr int kCounters = 3;
constexpr int kItems = 8;
constexpr int kMostDigits = 30;

void Ledger::create(Shop& publisher) {
  publisher.run(
      "CREATE TABLE item (id INT NOT NULL PRIMARY KEY, region INT, code INT UNIQUE, a TEXT, b TEXT);"
      "CREATE TABLE sale (id INTEGER PRIMARY KEY, stock INT REFERENCES stock (id), note TEXT);"
      "CREATE TABLE stock (id INTEGER PRIMARY KEY, amount INT, note TEXT);"
      "INSERT INTO item VALUES (0, 0, NULL, '', ''), (1, 1, NULL, '', ''), (2, 0, 1, '', ''), (3, 0, 2, '', '');"
      "INSERT INTO stock VALUES (0, 0, ''), (1, 0, ''), (2, 0, ''), (3, 0, ''), (4, 0, '')");
}

std::string Ledger::word() { return fmt::format("w{}", ++words_); }

std::string Ledger::write(size_t index) {
  Shop& shop = shops_[index];
  if (shop.query("SELECT 1 FROM stock").empty()) return "";
  const int item = pick(kItems);
  const int counter = pick(kCounters);
  const int kind = pick(14);
  std::string statement;
  switch (kind) {
    case 0:
    case 1: statement = fmt::format("UPDATE item SET a = '{}' WHERE id = {}", word(), item); break;
    case 2:
    case 3: statement = fmt::format("UPDATE item SET b = '{}' WHERE id = {}", word(), item); break;
    case 4: statement = fmt::format("DELETE FROM item WHERE id = {}", item); break;
    case 5:
    case 6: statement = fmt::format("INSERT INTO item VALUES ({}, {}, NULL, '{}', '')", item, pick(2), word()); break;
    case 7:
      statement = fmt::format("UPDATE item SET {} = {} WHERE id = {}", pick(2) == 0 ? "region" : "code", pick(2), item);
      break;
    case 8: statement = fmt::format("INSERT INTO sale VALUES (NULL, {}, '{}')", pick(5), word()); break;
    case 9:
      statement = pick(2) == 0 ? fmt::format("DELETE FROM sale WHERE id = {}", item)
                               : fmt::format("DELETE FROM stock WHERE id = {}", kCounters + pick(2));
      break;
    case 10: statement = fmt::format("UPDATE stock SET note = '{}' WHERE id = {}", word(), counter); break;
    default:
      if (digits_[counter] == kMostDigits) return "";
      statement = fmt::format("UPDATE stock SET amount = amount + {} WHERE id = {}",
                              std::int64_t{1} << (2 * digits_[counter]++), counter);
  }
  const auto rows = [&] {
    std::set<std::string> words;
    for (const auto& line : shop.query(
             "SELECT a FROM item UNION SELECT b FROM item UNION SELECT note FROM sale UNION SELECT note FROM stock"))
      words.insert(line[0]);
    return words;
  };
  const std::set<std::string> before = rows();
  if (!shop.run(statement)) return "";
  const std::set<std::string> after = rows();
  std::ranges::set_difference(before, after, std::inserter(excused_, excused_.end()));
  std::ranges::set_difference(after, before, std::inserter(committed_, committed_.end()));
  return statement;
}

std::set<std::string> Ledger::facts(Shop& shop) {
  std::set<std::string> facts = shop.words();
  for (const auto& line : shop.query("SELECT id, amount FROM stock")) {
    for (int digit = 0; digit < kMostDigits; ++digit) {
      if ((std::stoll(line[1]) >> (2 * digit)) % 4 != 0) facts.insert(fmt::format("{}:{}", line[0], digit));
    }
  }
  return facts;
}

// A clone gives back only what it has not sent, and is one until its recovery ends.
void Ledger::excuse(std::set<std::string> lost) {
  for (size_t index = 0; index < shops_.size(); ++index) {
    Shop& shop = shops_[index];
    const std::string is_clone = fmt::format("name <> 's{}' OR state ->> '$.applied.serial' = 0", index);
    if (!shop.query("SELECT 1 FROM _syncline_site WHERE " + is_clone).empty()) continue;
    for (const std::string& fact : facts(shop)) lost.erase(fact);
  }
  excused_.merge(lost);
}

void Ledger::check_words() {
  const std::set<std::string> kept = shops_[0].words();
  for (const std::string& each : committed_) {
    if (!each.empty() && !kept.contains(each) && !excused_.contains(each))
      throw std::runtime_error(each + " is neither present nor a loser");
  }
}

size_t Ledger::check_sums() {
  size_t checked = 0;
  for (const auto& [counter, digits] : digits_) {
    Shop& publisher = shops_[0];
    if (!publisher
             .query(fmt::format("SELECT 1 FROM _syncline_conflicts WHERE kind IN ('sum', 'key') AND table_name = "
                                "'stock' AND row_key = '{{\"id\":{}}}'",
                                counter))
             .empty())
      continue;
    ++checked;
    const std::int64_t amount =
        std::stoll(publisher.query(fmt::format("SELECT amount FROM stock WHERE id = {}", counter)).at(0)[0]);
    for (int digit = 0; digit < digits; ++digit) {
      const std::int64_t times = (amount >> (2 * digit)) % 4;
      if (times > 1 || (times == 0 && !excused_.contains(fmt::format("{}:{}", counter, digit))))
        throw std::runtime_error(
            fmt::format("counter {} has {} {} times", counter, std::int64_t{1} << (2 * digit), times));
    }
  }
  return checked;
}

}  // namespace simulator
