#include "compare/key_fold.h"

#include "data/row_codec.h"

namespace syncline {
namespace {

struct Entry {
  std::int64_t lead = 0;
  std::string_view bytes;
  Trace trace;
};

std::int64_t lead_of(const Value& value) {
  if (value.is_integer()) return value.integer();
  std::int64_t lead = 0;
  for (size_t i = 0; value.has_bytes() && i < 7; ++i)
    lead = lead * 256 + (i < value.size() ? static_cast<unsigned char>(value.bytes()[i]) : 0);
  return lead;
}

void fold(std::vector<Entry>& entries) {
  std::ranges::sort(
      entries, [](const Entry& a, const Entry& b) { return a.lead != b.lead ? a.lead < b.lead : a.bytes < b.bytes; });
  size_t kept = 0;
  for (const Entry& entry : entries) {
    if (kept == 0 || entries[kept - 1].bytes != entry.bytes) {
      entries[kept++] = entry;
      continue;
    }
    Trace& trace = entries[kept - 1].trace;
    trace = {std::max(trace.last, entry.trace.last), trace.flags | entry.trace.flags};
  }
  entries.resize(kept);
}

}  // namespace

void KeyFold::add(Row key, Trace trace) {
  bytes_.clear();
  encode_row(bytes_, key);
  bytes_.append_raw(trace.last);
  bytes_.append_raw(trace.flags);
  if (bytes_.view() == last_bytes_.view()) return;
  spool_.tail(0).append(bytes_.view());
  spool_.added(0);
  needed_bytes_ += bytes_.size() + sizeof(Entry);
  std::swap(bytes_, last_bytes_);
}

void KeyFold::drain(size_t most_keys, const Take& take) {
  const size_t partitions = 1 + needed_bytes_ / (memory_bytes_ / 2);
  if (partitions > 1) {
    Spool spread(partitions, memory_bytes_ / 4);
    std::vector<Value> key(width_);
    spool_.replay(0, [&](const char*& at) {
      const char* start = at;
      decode_row(at, key);
      const size_t partition = hash_64({start, at}) % partitions;
      at += sizeof(Trace::last) + sizeof(Trace::flags);
      spread.tail(partition).append({start, at});
      spread.added(partition);
    });
    spool_ = std::move(spread);
  }
  for (size_t partition = 0; partition < partitions; ++partition) drain_partition(partition, most_keys, take);
}

void KeyFold::drain_partition(size_t partition, size_t most_keys, const Take& take) {
  Arena arena;
  std::vector<Entry> entries;
  std::vector<Value> key(width_);
  spool_.replay(partition, [&](const char*& at) {
    const char* start = at;
    decode_row(at, key);
    entries.push_back({lead_of(key[0]), arena.keep({start, at}), {take_raw<std::int64_t>(at), take_raw<unsigned>(at)}});
    if (arena.used_bytes() + entries.size() * sizeof(Entry) < memory_bytes_) return;
    // The repeats of one key all fall into one partition, however many there are.
    fold(entries);
    Arena smaller;
    for (Entry& entry : entries) entry.bytes = smaller.keep(entry.bytes);
    arena = std::move(smaller);
  });
  fold(entries);
  Batch batch(width_);
  std::vector<Trace> traces;
  for (const Entry& entry : entries) {
    const char* at = entry.bytes.data();
    decode_row(at, batch.add_row());
    traces.push_back(entry.trace);
    if (batch.size() < most_keys && &entry != &entries.back()) continue;
    take(batch.rows(), traces);
    batch.clear();
    traces.clear();
  }
}

}  // namespace syncline
