#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "compare/key_fold.h"
#include "connector/source.h"
#include "sync/context.h"

namespace syncline {

struct Watched {
  Watch watch;
  Tag tag = 0;
  std::uint64_t fingerprint = 0;  // as in CapturePlan
  bool has_blind_spot = false;
};

// Keeps trigger capture on some tables of a publisher or a subscriber, as one reader of their history.
class Watcher {
 public:
  // `role` tells it from a watcher in the same database's other role.
  Watcher(Source& source, std::string role, const Environment& environment)
      : source_(source), role_(std::move(role)), environment_(environment) {}

  // Whether a definition has changed since `refresh`. It looks at most once a second.
  bool is_stale();
  // Reads the catalogue, and installs or removes what it takes to watch exactly the wanted tables.
  // Triggers stay on a table that is renamed, which `on_renames` hears of before they are replaced.
  using Renames = std::map<TableName, TableName>;
  using OnRenames = std::function<void(const Renames&)>;
  void refresh(const std::function<bool(const Table&)>& wanted, const OnRenames& on_renames = {});

  // The same without a change. A table that lacks something is then not watched.
  void look(const std::function<bool(const Table&)>& wanted);
  // Throws ErrorKind::Transient, and becomes stale, if one of these tables is no longer as it was read.
  void check(const std::vector<TableName>& names);

  // Changes with any definition.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }
  [[nodiscard]] const std::map<TableName, Watched>& watched() const { return watched_; }
  // For each wanted table that cannot be watched: why.
  [[nodiscard]] const std::map<TableName, std::string>& obstacles() const { return obstacles_; }
  // So a write may do more than it says.
  [[nodiscard]] bool has_other_triggers() const { return has_other_triggers_; }

  // A snapshot, for as long as it lives.
  class View {
   public:
    explicit View(Watcher& watcher, bool seals = true);
    ~View();
    View(const View&) = delete;
    View& operator=(const View&) = delete;

   private:
    Source& source_;
  };

  // In a View: whether the history still has all of this table that came after the position.
  bool reaches(Tag tag, const std::string& position);
  // In a View. Calls `visit` with each key, the time of its entry, and the site whose change that was or 0. It may
  // leave out the entries of the site `unwanted`.
  void read_entries(const Watched& table, const std::string& from,
                    const std::function<void(Row key, std::int64_t time, int origin)>& visit, int unwanted = 0);
  // Outside a View: the history before these positions is no longer needed here.
  void purge(const std::map<Tag, std::string>& positions);

 private:
  [[nodiscard]] Reader reader_for(const Watched& table) const;
  // Takes a snapshot, and gives the readers in it.
  std::vector<Reader> read_catalogue(const OnRenames& on_renames);
  [[nodiscard]] Renames renames_among(const std::vector<Reader>& readers) const;
  // Gives false if it had to change the source.
  bool survey(const std::function<bool(const Table&)>& wanted, bool may_change, const OnRenames& on_renames = {});

  Source& source_;
  std::string role_;
  const Environment& environment_;
  Source::Definitions definitions_;
  std::uint64_t version_ = 0;
  Stopwatch since_look_;
  std::vector<Table> tables_;
  std::map<TableName, Watched> watched_;
  std::map<TableName, std::string> obstacles_;
  bool has_other_triggers_ = false;
  std::optional<std::vector<Reader>> readers_;  // in this View
};

// Why a table cannot be replicated both ways; empty if it can.
std::string lacks_identity(const Table& table);

// A cycle that meets this starts again.
Error redefined_error();

}  // namespace syncline
