#pragma once

#include <deque>
#include <map>
#include <random>
#include <set>
#include <string>

#include <algorithm>
#include "shop.h"

namespace simulator {

// Makes the applications' writes, and knows what must become of each. Every value that is written is a word of its
// own, and every amount that is added to a counter is a digit of its own in base 4.
class Ledger {
 public:
  Ledger(std::deque<Shop>& shops, std::mt19937& random) : shops_(shops), random_(random) {}

  static void create(Shop& publisher);
  // Gives the statements, if they were committed.
  std::string write(size_t index);

  // Does what replaces a shop's database. What only that had is lost by nobody's fault, and so are its records of
  // conflicts.
  template <class Replace>
  void lose(size_t shop, Replace replace) {
    const std::set<std::string> before = facts(shops_[shop]);
    const std::set<std::string> losers = shops_[shop].words(true);
    replace();
    excuse(before);
    std::ranges::set_difference(losers, shops_[shop].words(true), std::inserter(excused_, excused_.end()));
  }

  // Each throws. A counter about which a person was asked need not be exact; gives how many were checked.
  void check_words();
  size_t check_sums();

 private:
  static std::set<std::string> facts(Shop& shop);
  void excuse(std::set<std::string> lost);
  std::string word();
  int pick(int count) { return static_cast<int>(random_() % count); }

  std::deque<Shop>& shops_;
  std::mt19937& random_;
  int words_ = 0;
  std::set<std::string> committed_;
  std::set<std::string> excused_;  // lost, or overwritten by someone who had seen it
  std::map<int, int> digits_;      // by counter
};

}  // namespace simulator
