#include "publish/shared_history.h"

#include <fmt/format.h>

namespace syncline {

Disagreement compare_histories(const Subscriber& subscriber, const SiteStatus& status) {
  if (!status.subscriber_id.empty() && status.subscriber_id != subscriber.settings.id) return {.is_another = true};
  const Progress& progress = subscriber.progress;
  Disagreement found{.publisher_went_back = progress.gap.has_value()};
  const auto blame = [&](bool site_is_ahead) {
    (site_is_ahead ? found.publisher_went_back : found.subscriber_went_back) = true;
  };
  if (progress.imported != status.acknowledged && std::ranges::count(status.unsent, progress.imported) == 0)
    blame(progress.imported.serial < status.acknowledged.serial);
  if (status.applied != progress.confirmed.mark && (!progress.offered || status.applied != progress.offered->mark))
    blame(status.applied.serial > progress.confirmed.mark.serial);
  return found;
}

Gap widened_gap(const Progress& progress, const SiteStatus& status) {
  Gap gap = progress.gap.value_or(Gap());
  if (status.acknowledged.serial > progress.imported.serial)
    gap.batches.emplace_back(progress.imported.serial + 1, status.acknowledged.serial);
  if (status.applied.serial > progress.confirmed.mark.serial &&
      (!progress.offered || status.applied != progress.offered->mark))
    gap.after_export = std::min(gap.after_export, progress.confirmed.mark.serial);
  return gap;
}

std::string Disagreement::reason(const SiteStatus& status) const {
  if (is_another)
    return fmt::format("its database is a clone of that of subscriber {}, or belongs to another publisher",
                       status.name);
  if (publisher_went_back && subscriber_went_back)
    return "the publisher and the subscriber were both restored from backups";
  if (publisher_went_back) return "the publisher was restored from a backup";
  return status.is_copy ? "the subscriber was restored from a backup, or replaced by a clone"
                        : "the subscriber was restored from a backup";
}

}  // namespace syncline
