#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "connector/installer.h"
#include "connector/read.h"

namespace syncline {

// One table of one target, as the source knows it.
struct Reader {
  std::string id;
  Tag tag = 0;
  TableName table;
  std::string target_address;
  std::string target_database;
  std::string receipt;       // how far it has committed; the source gives it no meaning
  std::int64_t expires = 0;  // see data/temporal.h
};

// Tells one stretch of history from another that has the same positions, as after a restore.
struct Witness {
  std::uint64_t entries = 0;  // no fewer than the rows that they added or changed
  std::uint64_t sum = 0;

  bool operator==(const Witness&) const = default;
};

struct Tally {
  Witness witness;
  bool truncated = false;
  bool cascaded = false;  // rows may have left without an entry
  bool unknown = false;   // anything may have changed
  bool lost = false;      // the source has gone back to before the end of the stretch
};

// Optional: the history that a Source's triggers write. A position is a set of committed transactions, so one that
// commits late is after it. An empty position is before all.
class ChangeFeed {
 public:
  virtual ~ChangeFeed() = default;

  // Empty if there is no history. Throws if a later release made it.
  virtual std::vector<Reader> readers() = 0;

  // Whether all that is before the first is before the second.
  [[nodiscard]] virtual bool precedes(const std::string& first, const std::string& second) const = 0;

  // These write, and need the snapshot released. They never wait for the application's transactions, apart from a
  // moment where the engine has one writer; then they throw ErrorKind::Contended.

  // Call it just before a snapshot, or changes may be delivered twice.
  virtual void seal() {}
  virtual void enrol(std::span<const Reader> readers) = 0;
  virtual void dismiss(std::span<const Reader> readers) = 0;
  struct Renewal {
    Reader reader;
    std::string former_receipt;  // nothing happens unless the source has this one or the new
  };
  virtual void renew(std::span<const Renewal> renewals) = 0;
  struct Purge {
    Tag tag = 0;
    std::vector<std::string> positions;  // what is before all of them goes; with none, everything
  };
  virtual void purge(std::span<const Purge> purges) = 0;

  // The rest read in the snapshot.

  virtual std::string position() = 0;
  // The present, by the clock that dates the entries.
  virtual std::int64_t clock() = 0;
  virtual std::set<Tag> changed(const std::vector<Tag>& tags, const std::string& from) = 0;
  // Up to a position, or with an empty one up to the present.
  virtual Tally tally(Tag tag, const std::string& from, const std::string& to) = 0;
  // Up to the present, with only as much of a witness as `recount` needs.
  virtual Tally glance(Tag tag, const std::string& from) { return tally(tag, from, ""); }
  // The keys that were touched, old and new, in any order and with repeats.
  struct KeyRequest {
    std::string from;
    bool with_details = false;  // two more cells: the time, and the origin or 0
    int unwanted_origin = 0;    // unless it is 0, its entries may be left out
    size_t batch_bytes = size_t{1} << 18U;
  };
  virtual void read_keys(const Watch& watch, const KeyRequest& request, const BatchSink& sink) = 0;
  // If rows may have left without an entry: how many meet the filter now.
  virtual std::optional<std::uint64_t> recount(const Watch& /*watch*/, const Tally& /*tally*/,
                                               const std::string& /*filter*/) {
    return std::nullopt;
  }

  // Where a snapshot would hold up writers, reads see one instant only between these two. `let_go` gives true if it
  // has ended such a hold.
  virtual void hold() {}
  virtual bool let_go() { return false; }
};

}  // namespace syncline
