#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "publish/conflict_store.h"
#include "publish/holdings.h"
#include "publish/subscriber.h"
#include "state/own_table.h"

namespace syncline {

// One direction of one cycle.
struct LogEntry {
  std::int64_t cycle = 0;
  bool is_export = false;
  std::int64_t started = 0;
  std::int64_t updated = 0;
  Counts counts;
  std::int64_t last_transaction = 0;  // 0 if there was none
  std::string outcome = "running";
};

// When a subscriber changed a row that the publisher then imported.
struct Arrival {
  static constexpr std::uint32_t kWhole = 1;  // the row was made or deleted from a later state than the publisher had
  static constexpr std::uint32_t kReplayed = 2;  // from an export that the subscriber had kept
  static constexpr std::uint32_t kUnsent = 4;    // it came after all that the subscriber had kept
  static constexpr std::uint32_t kSummed = 8;    // it changed a sum
  static constexpr std::uint32_t kEdited = 16;   // a replayed one had a write of the publisher's application
  static constexpr std::uint32_t kSumEnd = 32;   // two more entries for such a sum: its first write, and its last

  std::uint64_t key_hash = 0;
  std::int64_t time = 0;
  std::uint32_t site = 0;
  std::uint32_t flags = 0;
};

// A publisher's bookkeeping. Until `install`, it reads as empty.
class PublisherStore {
 public:
  explicit PublisherStore(Target& target);

  [[nodiscard]] bool is_installed() const { return installed_; }
  // Outside a transaction. Conflicts are kept for good.
  void install();
  void uninstall();

  // With `locks`, until the transaction ends.
  Publication publication(bool locks = false);
  void save(const Publication& publication);

  // By name.
  std::vector<Subscriber> subscribers();
  std::optional<Subscriber> subscriber(int number);
  void add(const Subscriber& subscriber);
  void remove(const Subscriber& subscriber);
  // In one transaction with the subscriber's row. Throws ErrorKind::Contended if another process has written that since
  // it was read. After a failure, the subscriber is as it was.
  void update(Subscriber& subscriber, const std::function<void()>& work);

  // The rest of the writes belong in an update.

  // Keys, packed one after another, that go with the first export that starts from now on.
  void add_resends(Subscriber& subscriber, const TableName& table, std::string_view keys, bool is_staging);
  void each_resend(const Subscriber& subscriber,
                   const std::function<void(const std::string& table, std::string_view keys)>& visit);
  // Makes the offered delivery the confirmed one.
  void confirm(Subscriber& subscriber);

  void add_arrivals(Subscriber& subscriber, std::span<const Arrival> arrivals);
  void each_arrival(std::int64_t since, const std::function<void(const Arrival&)>& visit);
  void purge_arrivals(std::int64_t before);

  // Each subscriber keeps the entries of its last 1,000 cycles.
  void log(const Subscriber& subscriber, const LogEntry& entry);
  // Latest first.
  std::vector<LogEntry> log_of(const Subscriber& subscriber);

  ConflictStore conflicts;
  Holdings holdings;

 private:
  std::vector<Subscriber> read_subscribers(const std::string& filter);
  void write(Operation operation, const Subscriber& subscriber, std::int64_t epoch);

  Target& target_;
  OwnTable publication_;
  OwnTable subscribers_;
  OwnTable resends_;
  OwnTable arrivals_;
  OwnTable log_;
  bool installed_;
};

}  // namespace syncline
