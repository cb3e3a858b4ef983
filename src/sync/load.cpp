#include "sync/load.h"

#include <atomic>
#include <utility>

#include "base/channel.h"
#include "base/clock.h"
#include "base/thread_group.h"
#include "sync/reading.h"

namespace syncline {
namespace {

// Each write is a savepoint, and PostgreSQL slows every session down when a transaction has more than 64.
constexpr size_t kMostParcelsPerCommit = 32;
constexpr double kMostSecondsPerCommit = 5;
// A write takes two round trips.
constexpr size_t kParcelsPerFarWrite = 4;

Counts insert_parcel(ChangeWriter& writer, RangeDigests& digests, Parcel& parcel) {
  for (const RowPrint& print : parcel.prints) digests.add(print);
  for (Parcel::Misfit& misfit : parcel.misfits) {
    digests.add(misfit.print);
    writer.reject(std::move(misfit.reject), misfit.print.position);
  }
  writer.insert(parcel.rows.rows(), [&](size_t row) { return parcel.prints[row].position; });
  Counts counts = writer.flush();
  for (const RowPrint& print : parcel.prints) counts.zero_dates += print.zero_dates;
  return counts;
}

// The first parcel is kept back. If it is the only one, the table is written in one transaction and without a thread.
class Load {
 public:
  Load(const Context& context, TableTarget& table, const Mapping& mapping)
      : context_(context), table_(table), mapping_(mapping), channel_(1), lanes_([this] { stop(); }) {}

  Counts run(Pool<Source>::Lease& source, const std::vector<Slice>* slices, bool last_read) {
    ThreadGroup readers([this] { stop(); });
    const bool in_key_order = table_.target().schema().traits().stored_in_key_order;
    if (slices != nullptr) {
      for (const Slice& slice : *slices) extents_.push_back({.spans = &slice.spans, .in_key_order = in_key_order});
    } else {
      // One reader keeps about two writers busy.
      const size_t wanted = in_key_order ? 1 : std::max<size_t>(context_.options.parallel / 2, 1);
      for (std::string& part : source->split(table_.plan().source, wanted)) {
        extents_.push_back({.part = std::move(part), .in_key_order = in_key_order});
      }
      for (size_t i = 1; i < extents_.size(); ++i) {
        readers.start([this] {
          if (const Pool<Source>::Lease other = context_.sources.try_acquire()) read(*other);
        });
      }
    }
    readers.run([&] { read(*source); });
    readers.join();
    if (last_read) source.reset();
    channel_.close();
    lanes_.join();
    return write_first();
  }

 private:
  // Unwinds a reader after another thread has failed.
  struct Stopped {};

  void stop() {
    stopped_ = true;
    channel_.close();
  }

  void read(Source& source) {
    try {
      for (size_t next = next_extent_++; next < extents_.size(); next = next_extent_++) {
        read_source(context_, source, table_.plan(), mapping_, extents_[next],
                    [this](Parcel& parcel) { take(parcel); });
      }
    } catch (const Stopped&) {
      return;
    }
  }

  void take(Parcel& parcel) {
    {
      const std::lock_guard lock(mutex_);
      if (stopped_) throw Stopped();
      if (++parcels_ == 1) {
        first_ = std::exchange(parcel, {});
        return;
      }
      if (parcels_ == 2) start_first_lane();
      start_spare_lanes();
    }
    if (!channel_.send(parcel)) throw Stopped();
  }

  Counts write_first() {
    table_.begin();
    RangeDigests& digests = table_.state().digests;
    ChangeWriter writer = table_.make_writer(table_.target(), mapping_, digests);
    Parcel parcel = std::exchange(first_, {});
    return insert_parcel(writer, digests, parcel);
  }

  void start_first_lane() {
    try {
      const Counts counts = write_first();
      streams_ = table_.add_lanes(table_.target().concurrent() ? context_.options.parallel : 1);
      table_.commit(counts);
    } catch (...) {
      stop();  // before the lock is given up
      throw;
    }
    lanes_.start([this] { write(table_.target(), streams_[0]); });
    started_lanes_ = 1;
  }

  // Connections come free as other tables end.
  void start_spare_lanes() {
    for (; started_lanes_ < streams_.size(); ++started_lanes_) {
      auto lease = std::make_shared<Pool<Target>::Lease>(context_.targets.try_acquire());
      if (!*lease) return;
      lanes_.start([this, lease, lane = started_lanes_] {
        const Pool<Target>::Lease target = std::move(*lease);
        write(*target, streams_[lane]);
      });
    }
  }

  Parcel& join_with_next(Parcel& parcel, Parcel& joined) {
    joined.rows.reset(mapping_.destination.columns.size());
    joined.prints.clear();
    joined.misfits.clear();
    size_t parcels = 0;
    do {
      for (size_t i = 0; i < parcel.rows.size(); ++i) joined.rows.add_copy(parcel.rows[i]);
      joined.prints.insert(joined.prints.end(), parcel.prints.begin(), parcel.prints.end());
      std::ranges::move(parcel.misfits, std::back_inserter(joined.misfits));
    } while (++parcels < kParcelsPerFarWrite && channel_.receive(parcel));
    return joined;
  }

  void write(Target& target, const StoredStream& lane) {
    Stream stream(target, table_.plan().record.id(), lane.part, lane.epoch);
    ScanState written{.digests = RangeDigests::for_positions(mapping_.ordered)};
    ChangeWriter writer = table_.make_writer(target, mapping_, written.digests);
    Parcel parcel;
    Parcel joined;  // its large buffers stay out of the channel
    double round_trip_seconds = 1;
    // Early commits come sooner, so that a crash never costs more than half of the work done.
    for (size_t limit = 2; channel_.receive(parcel); limit = std::min(2 * limit, kMostParcelsPerCommit)) {
      const Stopwatch watch;
      Counts counts;
      stream.begin();
      round_trip_seconds = std::min(round_trip_seconds, watch.seconds());
      const bool is_far = limit > 2 && round_trip_seconds > kFarSeconds;
      size_t parcels = 0;
      do {
        if (stopped_) return;
        counts += insert_parcel(writer, written.digests, is_far ? join_with_next(parcel, joined) : parcel);
      } while (++parcels < limit && watch.seconds() < kMostSecondsPerCommit && channel_.receive(parcel));
      stream.commit(written.encode());
      table_.count(counts);
    }
  }

  const Context& context_;
  TableTarget& table_;
  const Mapping& mapping_;
  std::vector<Extent> extents_;
  std::atomic<size_t> next_extent_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;  // over the next four
  size_t parcels_ = 0;
  Parcel first_;
  std::vector<StoredStream> streams_;
  size_t started_lanes_ = 0;
  Channel<Parcel> channel_;
  ThreadGroup lanes_;  // last, so that its threads end first
};

}  // namespace

Counts load_rows(const Context& context, Pool<Source>::Lease& source, TableTarget& table, const Mapping& mapping,
                 const std::vector<Slice>* slices, bool last_read) {
  return Load(context, table, mapping).run(source, slices, last_read);
}

}  // namespace syncline
