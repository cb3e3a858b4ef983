#pragma once

#include "connector/read.h"
#include "drivers/sqlite/catalog.h"
#include "drivers/sqlite/connection.h"

namespace syncline::sqlite {

// Reads with one statement for each span, or for each key.
void read_rows(Connection& connection, const ReadRequest& request, const BatchSink& sink);

// Reads a batch at a time, and holds no lock while the sink works: without WAL, a reader keeps writers from
// committing. A row whose key stays the same all the while is delivered exactly once.
void read_in_short_steps(Connection& connection, const ReadRequest& request, const Relation& relation,
                         const BatchSink& sink);

// The same in the order of storage, which is several times as quick unless the key is the rowid. That is exact only if
// nobody writes meanwhile, and `is_unwritten` is asked before each batch. Throws ErrorKind::Transient if it says no.
void read_as_stored(Connection& connection, const ReadRequest& request, const Relation& relation,
                    const std::function<bool()>& is_unwritten, const BatchSink& sink);

}  // namespace syncline::sqlite
