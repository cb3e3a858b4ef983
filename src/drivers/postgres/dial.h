#pragma once

#include <memory>
#include <string>

#include "base/address.h"

struct pg_conn;

namespace syncline::postgres {

using Handle = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

// With `replicates`, the session also takes the commands of logical replication.
Handle dial(const Address& address, bool replicates);

// The SET LOCAL statements under which values have one form.
std::string settings_for(const pg_conn* handle);

}  // namespace syncline::postgres
