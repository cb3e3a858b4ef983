#include "sync/touched.h"

#include "sync/keyed_writer.h"
#include "sync/reading.h"

namespace syncline {

bool write_touched(const Context& context, Source& source, TableTarget& table, const Mapping& mapping,
                   const std::string& filter) {
  Spool spool(ChangedRows::kPartitions, context.compare_bytes() / 2);
  ChangedRows rows(context, table.plan(), mapping, nullptr, spool, 0);
  bool all_fit = true;
  read_source(context, source, table.plan(), mapping, {.condition = filter}, [&](Parcel& parcel) {
    all_fit = all_fit && parcel.misfits.empty();
    if (all_fit) rows.keep(parcel);
  });
  if (!all_fit) return false;
  KeyedWriter writer(context, table, mapping, KeyedWriter::Digests::Follow);
  writer.write_present(rows);
  writer.flush();
  return true;
}

}  // namespace syncline
