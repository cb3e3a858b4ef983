#include "sync/orphans.h"

#include <fmt/format.h>

#include <set>

#include "sync/reading.h"

namespace syncline {
namespace {

void remove_from(const Context& context, TableTarget& table, const Reference& reference, const std::string& filter) {
  table.begin();
  const Mapping mapping(table.plan());
  const size_t width = mapping.destination.columns.size();
  std::vector<Value> cells(width + std::max<size_t>(mapping.destination.key.size(), 1));
  Spool spool(1, context.compare_bytes());
  read_target(context, table.target(), mapping.table, mapping, {.filter = filter},
              [&](const RowPrint& print, bool marked, Row row, Row handle) {
                Buffer& tail = spool.tail(0);
                tail.append_raw(print.position);
                tail.append_raw(marked);
                encode_row(tail, row);
                encode_row(tail, handle);
                spool.added(0);
              });
  ChangeWriter::Settings settings = table.writer_settings(mapping);
  settings.destination.marks = false;
  ChangeWriter writer(table.target(), settings,
                      [&](std::int64_t position, const Reject&) { table.state().digests.unsettle(position); });
  const std::string cause = fmt::format("({}) refers to a row that {} does not have",
                                        fmt::join(reference.key.columns, ", "), reference.key.parent.display());
  std::uint64_t erased = 0;
  spool.replay(0, [&](const char*& at) {
    const auto position = take_raw<std::int64_t>(at);
    const bool marked = take_raw<bool>(at);
    decode_row(at, cells);
    if (!marked) writer.reject(Row(cells).first(width), cause, position);
    writer.add(Change::Delete, Row(cells).subspan(width), position);
    ++erased;
  });
  const Counts counts = writer.flush();
  if (erased == 0 || counts.deleted < erased)
    throw Error(ErrorKind::Failed, "the target keeps a row although " + cause);
  // Most were inserted a moment ago.
  Counts& total = table.uncommitted();
  total.inserted -= std::min(total.inserted, counts.rejected);
  total.rejected += counts.rejected;
}

}  // namespace

void remove_orphans(const Context& context, std::deque<TableTarget>& tables, const std::vector<Reference>& references) {
  Target& target = tables[0].target();
  std::set<TableName> changed;
  for (TableTarget& table : tables) {
    if (table.is_open()) changed.insert(table.plan().target.name);
  }
  while (!changed.empty()) {
    std::set<TableName> shrunk;
    for (const Reference& reference : references) {
      if (!changed.contains(reference.child) && !changed.contains(reference.key.parent)) continue;
      const std::string filter = target.references().orphan_filter(reference);
      if (!target.holds_rows(reference.child, filter)) continue;
      const auto child =
          std::ranges::find(tables, reference.child, [](const TableTarget& t) { return t.plan().target.name; });
      if (child == tables.end()) {
        throw Error(ErrorKind::Failed,
                    fmt::format("rows of {} in the target refer to rows that have left {}", reference.child.display(),
                                reference.key.parent.display()),
                    "Sync both tables in one run, or remove those rows.");
      }
      remove_from(context, *child, reference, filter);
      shrunk.insert(reference.child);
    }
    changed = std::move(shrunk);
  }
}

}  // namespace syncline
