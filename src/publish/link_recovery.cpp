#include <fmt/format.h>

#include "base/crash_point.h"
#include "publish/link.h"
#include "publish/site_schema.h"

namespace syncline {
namespace {

constexpr DeleteLimit kNoLimit{.amount = 100, .percent = true};

Error journal_is_short() {
  return {
      ErrorKind::Held,
      "the subscriber no longer keeps all that the publisher has lost, since the backup is older than its retention",
      "Use --rebuild, which saves each of its rows that differs as a conflict."};
}

}  // namespace

Outcome Link::recover(const Recovery& recovery) {
  return guarded([&] {
    thorough_ = true;
    connect();
    const SiteStatus status = site_->status();
    const Disagreement disagreement = compare_histories(subscriber_, status);
    if (disagreement.is_another && !status.is_copy && !recovery.rebuilds) {
      throw Error(ErrorKind::Usage, fmt::format("its address leads to the very database of subscriber {}", status.name),
                  "Remove one of the two, or take the database over with --rebuild.");
    }
    plan_recovery(disagreement, status, recovery);
    if (recovery.dry_run) return;
    // So that a recovery which is cut short is not taken for an ordinary cycle.
    if (subscriber_.service_lock.empty())
      update([&](PublisherStore& /*store*/) {
        subscriber_.service_lock = disagreement ? disagreement.reason(status) : "it is being recovered";
      });
    if (disagreement.publisher_went_back) note_gap(status);
    if (!disagreement.is_another) adopt_offer(status);
    if (recovery.rebuilds || disagreement.subscriber_went_back || disagreement.is_another) release_rows();
    carry_out(recovery);
    conclude();
  });
}

void Link::plan_recovery(const Disagreement& disagreement, const SiteStatus& status, const Recovery& recovery) {
  std::vector<std::string>& steps = outcome_.notes;
  const Progress& progress = subscriber_.progress;
  steps.push_back("Found: " + (disagreement ? disagreement.reason(status) : "both sides agree on their history") + ".");
  if (recovery.rebuilds) {
    steps.emplace_back(
        "Save each row of the subscriber that differs from the publisher's as a conflict of the kind discarded.");
    steps.emplace_back("Make all of its rows the publisher's.");
  } else {
    if (disagreement.publisher_went_back) {
      const Gap gap = widened_gap(progress, status);
      const auto parts = site_->journal(gap.after_batch(), gap.after_export);
      if (!parts) throw journal_is_short();
      std::map<TableName, std::uint64_t> changes;
      for (const JournalPart& part : *parts) {
        if (gap.holds(part))
          site_->fetch(part, [&](const Piece& piece) { changes[piece.table] += items_in(piece.items).size(); });
      }
      for (const auto& [table, count] : changes)
        steps.push_back(fmt::format("Bring back to the publisher the changes to {} that the subscriber kept: {}.",
                                    table.display(), count));
    }
    steps.push_back(fmt::format(
        "Import the rows that the subscriber has changed and not sent: about {}. A key that was used again is parked.",
        site_->count_unsent()));
    steps.emplace_back("Compare all of its rows with the publisher's, and send what differs.");
  }
  steps.emplace_back("Move the key generators ahead, end the service lock, and activate it.");
}

// The subscriber may no longer have the versions that are parked. They still wait, but hold no row back.
void Link::release_rows() {
  update([this](PublisherStore& store) {
    std::vector<Conflict> conflicts = store.conflicts.waiting_at(number_);
    for (Conflict& conflict : conflicts) {
      conflict.holds_row = false;
      if (conflict.kind != ConflictKind::Unfit) continue;
      conflict.waits_at = 0;
      --subscriber_.progress.waiting;
    }
    store.conflicts.replace(conflicts);
  });
}

void Link::bring_back(const Recovery& recovery) {
  std::optional<Gap>& gap = subscriber_.progress.gap;
  if (!gap) return;
  const std::optional<std::vector<JournalPart>> parts =
      recovery.rebuilds ? std::vector<JournalPart>() : site_->journal(gap->after_batch(), gap->after_export);
  if (!parts) throw journal_is_short();
  TimesByKey times;
  {
    const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber_);
    const std::vector<Shared> tables = tables_at(*desk);
    std::vector<const Shared*> all;
    all.reserve(tables.size());
    for (const Shared& table : tables) all.push_back(&table);
    times = read_row_times(*desk, subscriber_, all, nullptr);
  }
  const Arrived arrived(publisher_.desk()->store);
  const Gap lost = *gap;
  for (const JournalPart& part : *parts) {
    if (!lost.holds(part)) continue;
    import_part(fetch(part),
                {.mode = Importer::Mode::InGap,
                 .gap_item = part.is_export ? GapItem::Export : GapItem::Batch,
                 .known_times = &times,
                 .arrived = &arrived},
                [&] {
                  if (gap) gap->replayed = part.ordinal;
                });
  }
}

// Each step can be repeated, so the command can be run again after a failure.
void Link::carry_out(const Recovery& recovery) {
  Progress& progress = subscriber_.progress;
  define(recovery.rebuilds);
  bring_back(recovery);
  crash_point("brought-back");
  const std::optional<DeleteLimit> limit = recovery.rebuilds ? kNoLimit : options_.max_delete;
  const Importer::Mode mode = progress.gap ? Importer::Mode::InGap : Importer::Mode::Usual;
  import_new({true, limit, Collection::Recovery{progress.imported, progress.last_change}},
             recovery.rebuilds ? Importer::Mode::Discard : mode);
  const std::int64_t serial = std::max(progress.confirmed.mark.serial + 1, site_->status().applied.serial);
  std::set<TableName> all;
  {
    const Pool<Desk>::Lease desk = publisher_.fresh_desk(subscriber_);
    for (const Shared& table : tables_at(*desk)) {
      all.insert(table.name());
      if (table.has_generated_key)
        interleave_keys(*desk->target, *table.live.table, desk->publication.key_step, Publication::kOwnNumber, 0);
    }
    // If the export's answer is lost, a second attempt brings back neither that export nor what it has already.
    if (progress.gap) desk->store.update(subscriber_, [&] { progress.gap = Gap{.replayed = progress.gap->replayed}; });
  }
  defined_ = 0;  // it has new highest keys
  define();
  export_once(std::move(all), Resumption{serial, limit});
}

}  // namespace syncline
