#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "connector/source.h"
#include "sync/context.h"

namespace syncline {

// Statements for the source that belong together, and how they ended.
struct SourceChange {
  std::vector<std::string> statements;
  std::optional<Error> error;
};

// Runs each. One that meets a lock is tried again for a while, and keeps the others waiting no longer than a try takes.
void change_source(Installer& installer, const std::vector<SourceChange*>& changes, double patience_seconds,
                   const Environment& environment);

// The same for one step of any kind; it throws.
void insist(const std::function<void()>& step, double patience_seconds, const Environment& environment);

constexpr double kPatienceSeconds = 60;

// What a source no longer needs when some of its readers go.
class Departure {
 public:
  // Needs a snapshot. `wanted` are the tags that are about to get a reader.
  Departure(Source& source, const std::vector<Reader>& readers, const std::function<bool(const Reader&)>& leaves,
            const std::set<Tag>& wanted);

  [[nodiscard]] const std::vector<std::string>& statements() const { return statements_; }
  [[nodiscard]] const std::vector<Reader>& leavers() const { return leavers_; }
  // Needs the snapshot released.
  void carry_out(double patience_seconds, const Environment& environment) const;

 private:
  Source& source_;
  std::vector<Reader> leavers_;
  std::vector<ChangeFeed::Purge> purges_;
  std::vector<std::string> statements_;
  bool ends_history_ = false;
};

}  // namespace syncline
