#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "publish/exporter.h"
#include "publish/importer.h"
#include "publish/publisher.h"
#include "publish/shared_history.h"

namespace syncline {

class HeadStart;

// On two threads. Throws the first failure when both have ended.
void run_side_by_side(const std::function<void()>& first, const std::function<void()>& second);

struct LinkOptions {
  using Work = std::function<void()>;

  // Unless it may be new, a subscriber must already have a database.
  std::function<std::unique_ptr<Site>(const Subscriber&, bool may_be_new)> open_site;
  std::function<void(const Subscriber&, const std::string& reason)> on_service_lock;
  std::optional<size_t> export_limit;
  std::optional<DeleteLimit> max_delete;
  size_t memory_bytes = size_t{64} << 20U;
  std::chrono::milliseconds retry_pause{200};
  bool logs_idle_cycles = true;
  std::chrono::milliseconds head_start_delay{20};  // see HeadStart
  // A batch and an export of so many rows each are applied side by side, if they share none.
  size_t fewest_to_cross = 1000;
  std::function<void(const Work&, const Work&)> side_by_side = run_side_by_side;
};

// The Error::code for a subscriber that is gone.
constexpr auto kRemoved = "removed";

// What a cycle did for one subscriber.
struct Outcome {
  enum class Status : std::uint8_t { Done, Inactive, Busy, Unreachable, Locked, Held, Failed };

  std::string name;
  Status status = Status::Done;
  Counts imported;
  Counts exported;
  std::uint64_t conflicts = 0;  // new ones
  std::int64_t waiting = 0;     // conflicts that wait for a person
  double seconds = 0;
  std::optional<Error> error;
  std::vector<std::string> notes;
};

std::string_view name_of(Outcome::Status status);

struct Recovery {
  bool rebuilds = false;
  bool dry_run = false;
};

// The publisher's dealings with one subscriber. It keeps the connection from one cycle to the next. One thread uses it
// at a time, and every failure goes into the outcome.
class Link {
 public:
  Link(Publisher& publisher, int number, const LinkOptions& options)
      : publisher_(publisher), number_(number), options_(options) {}

  Outcome serve();
  // The outcome's notes say what was done, or would be.
  Outcome recover(const Recovery& recovery);

 private:
  // For the export that ends a recovery.
  struct Resumption {
    std::int64_t after_serial = 0;
    std::optional<DeleteLimit> max_delete;
  };

  Outcome guarded(const std::function<void()>& work);
  void fail(const Error& error);
  void cycle();
  bool try_cycle(const Stopwatch& since_first);
  void connect();
  void lock_out(const Disagreement& disagreement, const SiteStatus& status);
  void note_gap(const SiteStatus& status);
  void adopt_offer(const SiteStatus& status);
  void update(const std::function<void(PublisherStore&)>& work);
  void log(LogEntry& entry, PublisherStore& store);
  void conclude();

  void define(bool rebuilds = false);
  std::vector<Shared> tables_at(Desk& desk) const;
  void import_new(const Collection& collection, Importer::Mode mode, HeadStart* head_start = nullptr);
  Incoming fetch(const JournalPart& part);
  void import_part(Incoming incoming, Importer::Settings settings, const std::function<void()>& advance);
  void clear_conflicts();
  Outgoing read_export(ExportRequest request);
  std::optional<Outgoing> read_crossing(Incoming& incoming, HeadStart& head_start);
  // Gives the tables that turned out to need all their rows.
  std::set<TableName> export_once(std::set<TableName> complete, const std::optional<Resumption>& resumption,
                                  HeadStart* head_start = nullptr);
  // Does `meanwhile` beside the subscriber's commit. Gives whether the subscriber has something to send at once.
  bool deliver(Outgoing& out, const std::optional<Resumption>& resumption, const LinkOptions::Work& meanwhile = {});
  void stage(Outgoing& out, Offer& offer);
  void exchange();

  void plan_recovery(const Disagreement& disagreement, const SiteStatus& status, const Recovery& recovery);
  void release_rows();
  void bring_back(const Recovery& recovery);
  void carry_out(const Recovery& recovery);

  Publisher& publisher_;
  int number_;
  const LinkOptions& options_;
  std::unique_ptr<Site> site_;
  std::uint64_t defined_ = 0;  // a hash of what it was told
  std::vector<std::pair<TableName, std::uint64_t>> layouts_;
  std::set<TableName> unloaded_;
  std::optional<Stopwatch> since_thorough_;
  double thorough_seconds_ = 0;
  std::map<TableName, std::uint64_t> site_rows_;

  // Of the cycle in hand.
  Subscriber subscriber_;
  Outcome outcome_;
  bool thorough_ = true;
  bool is_staging_ = false;
  bool is_logged_ = false;
  std::int64_t caught_up_ = 0;
  LogEntry import_log_;
  LogEntry export_log_;
};

}  // namespace syncline
