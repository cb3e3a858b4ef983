#pragma once

#include "publish/json.h"

// The arguments and results of publish/site.h as JSON. A change here needs a new kProtocol.

namespace syncline {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TypeDefinition, schema, name, extension, statement, labels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, kind, min, max, unsigned_64, single, precision, scale, length, padding, labels,
                                   label_set, charset, lossy_text, refuses_nul, needs_utf8, finite, unsigned_zero,
                                   binary_numbers, odd_dates, affinity, loose, engine, native, base, collation,
                                   definitions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Default, form, text, native)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, type, nullable, fallback, next_count, generated, self_updating,
                                   key_type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Index, name, columns, unique, primary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ForeignKey, name, columns, parent, parent_columns, on_delete, on_update, deferrable,
                                   deferred)
// How many rows the publisher has is not a site's business.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, name, columns, indexes, foreign_keys, base, writable, elsewhere, partitioned,
                                   refers_elsewhere)
// Samples travel as pieces.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PublishedTable, table, former_names, direction, sums, highest_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SiteDefinition, subscriber_id, name, number, key_step, adopts, rebuilds,
                                   retention_seconds, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SiteStatus, subscriber_id, name, is_copy, applied, acknowledged, unsent,
                                   service_lock)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeleteLimit, amount, percent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Collection::Recovery, imported, last_change)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Collection, thorough, max_delete, recovery)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Collected, unsent, unloaded, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JournalPart, is_export, serial, ordinal, is_first_load)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, mark, imported, pieces, complete, filtered, max_delete, recovers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, inserted, updated, deleted, rejected, refused, zero_dates, erased)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Applied, counts, has_news, rows, notes)

// Goes with each piece that a call brings.
struct Staging {
  Mark mark;
  size_t index = 0;
  bool counted = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Staging, mark, index, counted)

}  // namespace syncline
