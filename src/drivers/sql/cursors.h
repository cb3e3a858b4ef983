#pragma once

#include <functional>
#include <string>

#include "connector/cursors.h"
#include "drivers/sql/session.h"

namespace syncline::sql {

class SqlCursors final : public Cursors {
 public:
  struct Dialect {
    std::string clock;  // a pattern for the present time plus {} hours; if empty, our own clock serves
    // Runs a query on the table, which stands in it between `select` and `rest`.
    std::function<TextRows(const Table&, const std::string& select, const std::string& rest)> query;
    std::string nth_row = "LIMIT 1 OFFSET {}";
  };

  SqlCursors(const Session& session, Dialect dialect) : session_(session), dialect_(std::move(dialect)) {}

  std::string highest(const Table& table, const Column& cursor, int skipped,
                      std::optional<int> most_hours_ahead) override;
  [[nodiscard]] std::string condition(const Column& cursor, const Since& since) const override;

 private:
  const Session& session_;
  Dialect dialect_;
};

// An engine's expressions for a census. Each hash is an integer of at most 62 bits.
struct CensusSql {
  std::string range;
  std::string telling_hash;
  std::string whole_hash;
  std::string from;
  std::string condition;
};

std::optional<std::vector<CensusRange>> take_census(Session& session, const CensusRequest& request,
                                                    const CensusSql& parts);

}  // namespace syncline::sql
