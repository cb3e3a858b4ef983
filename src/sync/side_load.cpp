#include "sync/side_load.h"

#include "sync/silence.h"

namespace syncline {

void SideLoad::start() {
  if (thread_.joinable() || aside.tables.empty()) return;
  aside.takes_more = false;
  const std::vector<TableName> names(aside.tables.begin(), aside.tables.end());
  for (const TableName& name : names) report_.tables.push_back({.name = name});
  thread_ = std::thread([this, names, job = job_, &cancellation = cancellation_.emplace()] {
    try {
      Silence silence;
      const Environment own{environment_.drivers, cancellation, silence};
      Attempt attempt(job, Purpose::Sync, own);
      attempt.load_only();
      attempt.run(report_, names);
    } catch (...) {
      report_.error = current_error();
    }
    has_ended_ = true;
  });
}

RunReport SideLoad::end() {
  if (!thread_.joinable()) return {};
  if (cancellation_) cancellation_->request();
  thread_.join();
  has_ended_ = false;
  aside.tried.merge(std::exchange(aside.tables, {}));
  aside.takes_more = true;
  return std::exchange(report_, {});
}

}  // namespace syncline
