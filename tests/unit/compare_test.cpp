#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>
#include <set>

#include "compare/change_fold.h"
#include "compare/row_comparer.h"
#include "compare/slices.h"

namespace syncline {
namespace {

using Model = std::map<std::int64_t, std::int64_t>;

Model any_rows() {
  const auto keys = rc::gen::oneOf(rc::gen::inRange<std::int64_t>(-3000, 3000), rc::gen::arbitrary<std::int64_t>(),
                                   rc::gen::element(Span::kLowest, Span::kHighest));
  return *rc::gen::container<Model>(keys, rc::gen::inRange<std::int64_t>(0, 3));
}

Model changed(Model rows) {
  for (const auto& [key, value] : any_rows()) {
    if (const auto next = rows.lower_bound(key); value == 0 && next != rows.end()) {
      rows.erase(next);
    } else {
      rows[value == 1 && next != rows.end() ? next->first : key] += 1;
    }
  }
  return rows;
}

template <class Visit>
void for_each_row(const Model& rows, Visit visit) {
  RowPrinter printer({0}, true);
  for (const auto& [key, value] : rows) {
    const std::vector<Value> row = {Value::of_integer(key), Value::of_integer(value)};
    visit(printer.print(row), Row(row));
  }
}

RangeDigests digests_of(const Model& rows, int shift) {
  RangeDigests digests(shift);
  for_each_row(rows, [&](const RowPrint& print, Row /*row*/) { digests.add(print); });
  return digests;
}

std::map<std::int64_t, Difference> expected_differences(const Model& source, const Model& target) {
  std::map<std::int64_t, Difference> expected;
  for (const auto& [key, value] : source) {
    if (!target.contains(key)) expected[key] = Difference::Missing;
    if (target.contains(key) && target.at(key) != value) expected[key] = Difference::Changed;
  }
  for (const auto& entry : target) {
    if (!source.contains(entry.first)) expected[entry.first] = Difference::Extra;
  }
  return expected;
}

TEST(Slices, HoldEveryDifferenceOnce) {
  EXPECT_TRUE(rc::check([] {
    const Model target = any_rows();
    const Model source = changed(target);
    RangeDigests stored = digests_of(target, *rc::gen::element(2, 8, 50));
    RangeDigests now = digests_of(source, *rc::gen::element(2, 8));
    const std::vector<Slice> slices = plan_slices(stored, now, Wanted::Different, *rc::gen::inRange(0, 6));
    for (const auto& entry : expected_differences(source, target)) {
      RC_ASSERT(std::ranges::count_if(slices, [&](const Slice& s) { return covers(s.spans, entry.first); }) == 1);
    }
    RC_ASSERT(plan_slices(now, now, Wanted::Different, 0).empty());
  }));
}

TEST(RangeDigests, StayFewAndSurviveEncoding) {
  Model rows;
  for (std::int64_t i = 0; i < 40'000; ++i) rows[i * i * 1000] = i;
  RangeDigests digests = digests_of(rows, 8);
  EXPECT_LE(digests.sorted_ids().size(), RangeDigests::kMostRanges);
  Buffer bytes;
  digests.encode(bytes);
  RangeDigests decoded;
  ASSERT_TRUE(decoded.decode(bytes.view()));
  EXPECT_EQ(decoded.total().rows, 40'000);
  EXPECT_TRUE(plan_slices(decoded, digests, Wanted::Different, 0).empty());
}

TEST(RowComparer, AgreesWithAModelInAnyMemory) {
  EXPECT_TRUE(rc::check([] {
    const Model target = any_rows();
    const Model source = changed(target);
    std::map<std::int64_t, Difference> found;
    RowComparer comparer({.row_width = 2,
                          .handle_width = 1,
                          .unique_keys = *rc::gen::arbitrary<bool>(),
                          .memory_bytes = *rc::gen::element<size_t>(600, 1'000'000)},
                         [&](Difference difference, const RowPrint& /*print*/, Row row) {
                           RC_ASSERT(found.emplace(row[0].integer(), difference).second);
                         });
    for_each_row(target, [&](const RowPrint& print, Row row) { comparer.add_target(print, false, row.first(1)); });
    for_each_row(source, [&](const RowPrint& print, Row row) { comparer.add_source(print, row); });
    comparer.finish();
    RC_ASSERT((found == expected_differences(source, target)) == true);
  }));
}

TEST(ChangeFold, KeepsEachKeysLastChangeInAnyMemory) {
  EXPECT_TRUE(rc::check([] {
    ChangeFold fold(10'000, *rc::gen::element<size_t>(600, 1'000'000));
    // At first all keys are neighbours, and later they are not.
    const Model near = {{1, 0}, {2, 0}, {3, 0}, {4, 0}, {5, 0}, {6, 0}, {7, 0}};
    Model last;
    std::int64_t serial = 0;
    for (const Model& rows : {near, any_rows(), near, any_rows()}) {
      for_each_row(rows, [&](const RowPrint& print, Row row) {
        Buffer record;
        record.append_raw(row[0].integer());
        record.append_raw(last[row[0].integer()] = ++serial);
        fold.add(print, record.view());
      });
    }
    Model found;
    fold.drain([&](std::string_view record) {
      const char* at = record.data();
      const auto key = take_raw<std::int64_t>(at);
      RC_ASSERT(found.emplace(key, take_raw<std::int64_t>(at)).second);
    });
    RC_ASSERT(found == last);
  }));
}

}  // namespace
}  // namespace syncline
