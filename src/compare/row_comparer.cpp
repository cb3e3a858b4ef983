#include "compare/row_comparer.h"

#include <utility>

namespace syncline {

RowComparer::RowComparer(const Settings& settings, Report report)
    : settings_(settings), report_(std::move(report)), target_(1, settings.memory_bytes / 4) {}

size_t RowComparer::partition_of(const RowPrint& print) const {
  // Another multiplier than the index's, or a partition's rows would crowd into one part of it.
  return ((print.identity.low * 0xD6E8FEB86659FD93U) >> 32U) * partitions_ >> 32U;
}

void RowComparer::put(Spool& spool, size_t partition, const Header& header, Row row) {
  Buffer& tail = spool.tail(partition);
  tail.append_raw(header.print.identity);
  tail.append_raw(header.print.fingerprint);
  tail.append_raw(header.print.position);
  tail.append_raw(static_cast<std::uint16_t>(header.print.zero_dates));
  tail.append_raw(header.flag);
  encode_row(tail, row);
  spool.added(partition);
}

RowComparer::Header RowComparer::take_header(const char*& at) {
  return {{take_raw<Hash128>(at), take_raw<std::uint64_t>(at), take_raw<std::int64_t>(at), take_raw<std::uint16_t>(at)},
          take_raw<bool>(at)};
}

void RowComparer::replay_target(size_t partition, const Visit& visit) {
  std::vector<Value> handle(settings_.handle_width);
  target_.replay(partition, [&](const char*& at) {
    const Header header = take_header(at);
    decode_row(at, handle);
    visit(header, handle);
  });
}

void RowComparer::replay_source(size_t partition, const Visit& visit) {
  if (!source_) return;
  std::vector<Value> cells(settings_.row_width);
  source_->replay(partition, [&](const char*& at) {
    const Header header = take_header(at);
    const std::span<Value> row = std::span(cells).first(header.flag ? cells.size() : 0);
    decode_row(at, row);
    visit(header, row);
  });
}

void RowComparer::add_target(const RowPrint& print, bool marked, Row handle) {
  put(target_, 0, {print, marked}, handle);
  ++target_rows_;
}

void RowComparer::end_target() {
  if (std::exchange(target_ended_, true)) return;
  const std::uint64_t entries = target_rows_ + (settings_.unique_keys ? 0 : settings_.expected_source_rows);
  const size_t partitions = 1 + entries / rows_within(settings_.memory_bytes);
  if (partitions > 1) {
    Spool spread(partitions, settings_.memory_bytes / 4);
    partitions_ = partitions;
    replay_target(0,
                  [&](const Header& header, Row handle) { put(spread, partition_of(header.print), header, handle); });
    target_ = std::move(spread);
  }
  if (partitions > 1 || !settings_.unique_keys) {
    source_.emplace(partitions, settings_.memory_bytes / 4);
  } else {
    build_index(0);
  }
}

void RowComparer::build_index(size_t partition) {
  index_.reset((target_rows_ + (settings_.unique_keys ? 0 : settings_.expected_source_rows)) / partitions_);
  replay_target(partition, [&](const Header& header, Row /*handle*/) {
    RowIndex::Entry& entry = index_.find_or_add(header.print.identity);
    if (header.flag) {
      entry.marked = true;
      return;
    }
    // Only someone else can have put a key into the target twice. Unless the rows agree, both need the update.
    const bool disagree = entry.unmatched++ > 0 && entry.fingerprint != header.print.fingerprint;
    entry.fingerprint = header.print.fingerprint + (disagree ? 1 : 0);
  });
}

void RowComparer::add_source(const RowPrint& print, Row row) {
  end_target();
  if (source_) {
    put(*source_, partition_of(print), {print, !row.empty()}, row);
  } else {
    match(print, row);
  }
}

void RowComparer::match(const RowPrint& print, Row row) {
  RowIndex::Entry* entry = index_.find(print.identity);
  const bool live = entry != nullptr && entry->unmatched > 0;
  if (live) entry->unmatched = settings_.keyed ? 0 : entry->unmatched - 1;
  if (row.empty()) return;
  if (entry != nullptr && entry->in_source > 1) {
    report_(Difference::Repeated, print, row);
  } else if (!live) {
    report_(entry != nullptr && entry->marked ? Difference::Marked : Difference::Missing, print, row);
  } else if (entry->fingerprint != print.fingerprint) {
    RowPrint both = print;
    both.other_fingerprint = entry->fingerprint;
    report_(Difference::Changed, both, row);
  }
}

void RowComparer::finish() {
  end_target();
  for (size_t partition = 0; partition < partitions_; ++partition) {
    if (source_) build_index(partition);
    if (!settings_.unique_keys) {
      replay_source(partition, [&](const Header& header, Row /*row*/) {
        RowIndex::Entry& entry = index_.find_or_add(header.print.identity);
        entry.in_source = entry.in_source == 0 ? 1 : 2;
      });
    }
    replay_source(partition, [&](const Header& header, Row row) { match(header.print, row); });
    replay_target(partition, [&](const Header& header, Row handle) {
      RowIndex::Entry& entry = *index_.find(header.print.identity);
      if (header.flag || entry.unmatched == 0) return;
      entry.unmatched = settings_.keyed ? 0 : entry.unmatched - 1;
      report_(Difference::Extra, header.print, handle);
    });
  }
}

}  // namespace syncline
