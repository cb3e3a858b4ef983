#include "sync/census.h"

#include <bit>
#include <map>

#include "data/bucket.h"
#include "sync/key_mapper.h"
#include "sync/reading.h"

namespace syncline {
namespace {

constexpr int kWidestShift = 62;
constexpr int kBitsPerSplit = 6;

size_t most_ranges(std::uint64_t rows) {
  return std::clamp<size_t>(rows / 256, RangeDigests::kMostRanges, kMostCensusRanges);
}

std::uint64_t ideal_weight(std::uint64_t rows) { return std::max<std::uint64_t>(16, rows / most_ranges(rows)); }

// A cascade changes a foreign key without a word to the application, and on MySQL without a trigger.
std::vector<Column> telling_columns(const TablePlan& plan, std::vector<Column> key) {
  key.push_back(plan.capture.cursor);
  const auto changes_child = [](const std::string& action) { return action.starts_with("SET"); };
  for (const ForeignKey& foreign : plan.source.foreign_keys) {
    if (!changes_child(foreign.on_delete) && !changes_child(foreign.on_update) && foreign.on_update != "CASCADE")
      continue;
    for (const std::string& name : foreign.columns) {
      if (std::ranges::count(key, name, &Column::name) == 0) key.push_back(*plan.source.column(name));
    }
  }
  return key;
}

class Counter {
 public:
  Counter(const Context& context, Source& source, const TablePlan& plan, const Horizons& horizons, std::uint64_t rows)
      : context_(context),
        source_(source),
        plan_(plan),
        mapping_(plan),
        keys_(plan, mapping_),
        limit_(most_ranges(rows)) {
    const auto recent = [&](const std::string& horizon) {
      // A row without a stamp has not been written since the column came.
      return source.cursors()->condition(plan.capture.cursor,
                                         {.value = horizon, .with_nulls = plan.capture.mode == Capture::Cursor});
    };
    request_ = {.rows = source_request(context, plan, mapping_),
                .telling = telling_columns(plan, keys_.source_columns()),
                .was_recent = recent(horizons.before),
                .is_recent = recent(horizons.after),
                .most_ranges = 2 * limit_};
    if (mapping_.ordered && !keys_.source_columns()[0].nullable) request_.rows.span_column = plan.record.key[0];
    request_.rows.bucket_columns = mapping_.source_buckets;
    context.observer.started(plan.source, "checking", 0);
  }

  [[nodiscard]] bool is_in_source() const {
    return source_.census() != nullptr && (!request_.rows.span_column.empty() || !request_.rows.bucket_columns.empty());
  }
  [[nodiscard]] bool seeks() const { return mapping_.source_seeks; }
  [[nodiscard]] CensusPair blank(int shift) const { return {RangeDigests(shift, limit_), RangeDigests(shift, limit_)}; }

  // Of the ranges within these spans; nothing if there are too many.
  std::optional<std::vector<CensusRange>> ask(int shift, const std::vector<Span>& spans) {
    constexpr size_t kMostSpans = 500;
    const bool whole = spans[0] == Span() || (spans.size() > kMostSpans && request_.rows.bucket_columns.empty());
    request_.shift = shift;
    request_.rows.spans = whole ? std::vector<Span>() : spans;
    auto ranges = source_.census()->take(request_);
    if (ranges) std::erase_if(*ranges, [&](const CensusRange& range) { return !covers(spans, range.id << shift); });
    return ranges;
  }

  static void add(CensusPair& pair, int shift, const std::vector<CensusRange>& ranges) {
    for (const CensusRange& range : ranges) {
      pair.before.add(range.id << shift, {range.rows, range.sum_before});
      pair.after.add(range.id << shift, {range.rows, range.sum_after});
    }
  }

  // The ranges may come out wider.
  CensusPair take_all(int shift) {
    if (!is_in_source()) return read_all(shift);
    for (;; shift = std::min(shift + 4, kWidestShift)) {
      const auto ranges = ask(shift, {Span()});
      if (!ranges) continue;
      CensusPair pair = blank(shift);
      add(pair, shift, *ranges);
      return pair;
    }
  }

 private:
  // Where the source cannot place a row as the target does, it sends the columns.
  CensusPair read_all(int shift) {
    CensusPair pair = blank(shift);
    read(request_.telling, "", 1, pair.before);
    std::vector<Column> whole = keys_.source_columns();
    whole.insert(whole.end(), mapping_.source_columns.begin(), mapping_.source_columns.end());
    const bool same = request_.was_recent == request_.is_recent;
    if (same) read(whole, request_.was_recent, 0, pair.before);
    pair.after = pair.before;
    if (same) return pair;
    read(whole, request_.was_recent, 0, pair.before);
    read(whole, request_.is_recent, 0, pair.after);
    return pair;
  }

  void read(std::vector<Column> columns, const std::string& condition, std::uint64_t rows_each, RangeDigests& digests) {
    ReadRequest request = source_request(context_, plan_, mapping_, condition);
    request.columns = std::move(columns);
    Buffer bytes;
    source_.read(request, [&](Batch& batch) {
      context_.cancellation.check();
      context_.pacer.pay_for(batch.size());
      for (size_t i = 0; i < batch.size(); ++i) {
        bytes.clear();
        encode_row(bytes, batch[i]);
        digests.add(keys_.map(batch[i]).position, {rows_each, hash_64(bytes.view())});
      }
    });
  }

  const Context& context_;
  Source& source_;
  const TablePlan& plan_;
  const Mapping mapping_;
  KeyMapper keys_;
  size_t limit_;
  CensusRequest request_;
};

// Those of the `known` ranges within `spans`, and of the `found`, that are not the same under both horizons.
std::vector<Span> differing(const RangeDigests& known, const std::vector<Span>& spans,
                            const std::vector<CensusRange>& found) {
  std::map<std::int64_t, bool> same;
  for (const std::int64_t id : known.sorted_ids()) {
    if (covers(spans, known.span_of(id).first)) same[id] = false;
  }
  for (const CensusRange& range : found) {
    const RangeDigests::Digest* before = known.find(range.id);
    same[range.id] =
        before != nullptr && before->matches({range.rows, range.sum_before}) && range.sum_before == range.sum_after;
  }
  std::vector<Span> differing;
  for (const auto& [id, is_same] : same) {
    if (is_same) continue;
    const Span span = known.span_of(id);
    if (!differing.empty() && differing.back().last + 1 == span.first) {
      differing.back().last = span.last;
    } else {
      differing.push_back(span);
    }
  }
  return differing;
}

RangeDigests widened(RangeDigests digests, int shift) {
  digests.widen_to(shift);
  return digests;
}

// Without an index, each split costs the source another pass, so it starts with as many ranges as are cheap to send.
int first_shift(RangeDigests census, bool seeks) {
  const size_t most = seeks ? 128 : std::clamp<size_t>(census.total().rows / 200, 128, RangeDigests::kMostRanges);
  while (census.size() > most && census.shift() < kWidestShift) census.widen_to(census.shift() + 1);
  return census.shift();
}

}  // namespace

// Two days allow for a cursor that is a date, in any time zone, and for a transaction that takes its time. The rows
// after that allow for values in the future, and for a writer whose clock is wrong.
std::string find_horizon(Source& source, const TablePlan& plan) {
  constexpr int kRecentRows = 100;
  const std::optional<int> hours = plan.capture.mode == Capture::Cursor ? std::optional(-48) : std::nullopt;
  return source.cursors()->highest(plan.source, plan.capture.cursor, kRecentRows - 1, hours);
}

CensusPair bisect(const Context& context, Source& source, const TablePlan& plan, const Horizons& horizons,
                  RangeDigests& stored) {
  Counter counter(context, source, plan, horizons, stored.total().rows);
  const int finest = stored.shift();
  if (!counter.is_in_source()) return counter.take_all(finest);
  CensusPair pair = counter.blank(finest);
  std::vector<Span> spans = {Span()};
  for (int shift = first_shift(stored, counter.seeks()); !spans.empty();
       shift = std::max(finest, shift - kBitsPerSplit)) {
    const auto found = counter.ask(shift, spans);
    if (!found) return counter.take_all(std::min(finest + 2, kWidestShift));
    if (shift == finest) {
      Counter::add(pair, shift, *found);
      break;
    }
    spans = differing(widened(stored, shift), spans, *found);
  }
  for (const std::int64_t id : stored.sorted_ids()) {
    const std::int64_t position = stored.span_of(id).first;
    if (covers(spans, position)) continue;
    pair.before.add(position, *stored.find(id));
    pair.after.add(position, *stored.find(id));
  }
  return pair;
}

std::uint64_t weight_of(const RangeDigests& census) {
  double squares = 0;
  for (const std::int64_t id : census.sorted_ids()) {
    const auto rows = static_cast<double>(census.find(id)->rows);
    squares += rows * rows;
  }
  return static_cast<std::uint64_t>(squares / static_cast<double>(std::max<std::uint64_t>(census.total().rows, 1)));
}

bool is_lopsided(const RangeDigests& census) { return weight_of(census) > 3 * ideal_weight(census.total().rows); }

RangeDigests fresh_census(const Context& context, Source& source, TablePlan& plan, const std::string& horizon,
                          const RangeDigests& known) {
  const std::uint64_t rows = known.total().rows;
  const auto take = [&](int shift) {
    return Counter(context, source, plan, {horizon, horizon}, rows).take_all(shift).after;
  };
  const auto log2 = [](std::uint64_t number) { return static_cast<int>(std::bit_width(number | 1U)) - 1; };
  const Mapping mapping(plan);
  if (mapping.ordered) {
    RangeDigests census = take(std::max(0, known.shift() - log2(weight_of(known) / ideal_weight(rows))));
    // Keys that crowd in one place, or a first key column with few values.
    if (!is_lopsided(census) || mapping.bucketable.empty()) return census;
  }
  plan.bucketed = !mapping.bucketable.empty() &&
                  (plan.bucketed || mapping.ordered || plan.target_picks_buckets || source.census() != nullptr);
  const int bits = std::clamp(log2(rows / ideal_weight(rows)), 4, kBucketBits);
  return take((plan.bucketed ? kBucketShift + kBucketBits : 64) - bits);
}

}  // namespace syncline
