#include "drivers/sql/session.h"

#include "drivers/sql/clauses.h"

namespace syncline::sql {

std::string Session::quote_all(const std::vector<std::string>& names) const {
  return joined(names, ", ", [this](const std::string& name) { return quote(name); });
}

std::string Session::quote_all(const std::vector<Column>& columns) const {
  return joined(columns, ", ", [this](const Column& column) { return quote(column.name); });
}

std::string own_table(const Session& session, std::string_view name) {
  return session.quote_table({"", std::string(kOwnPrefix).append(name)});
}

}  // namespace syncline::sql
