#include "publish/site_store.h"

#include <fmt/format.h>

#include "base/compression.h"
#include "data/temporal.h"
#include "publish/json.h"
#include "publish/version.h"
#include "state/stream.h"

namespace syncline {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SiteTableState, name, local, local_columns, layouts, key,
                                                has_integer_key, direction, loaded, loaded_by, published, rows,
                                                fingerprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SiteState, subscriber_id, database, is_copy, applied, acknowledged,
                                                unsent, position, ordinal, pruned_batch, pruned_export, pruned_at,
                                                tables)
// NOLINTEND(misc-use-internal-linkage)

namespace {

// Exports count down, so that each kind is one stretch of the key.
std::int64_t number_of(const JournalPart& part) { return part.is_export ? -part.serial : part.serial; }

}  // namespace

SiteStore::SiteStore(Target& target)
    : target_(target),
      site_(
          target, "site",
          {{"id"}, {"version"}, {"epoch"}, {"name", Kind::Text}, {"service_lock", Kind::Text}, {"state", Kind::Text}}),
      journal_(target, "journal",
               {{"part"}, {"piece"}, {"ordinal"}, {"written"}, {"table_number"}, {"layout"}, {"items", Kind::Bytes}},
               2) {}

bool SiteStore::load() {
  installed_ = installed_ || site_.is_in(target_.tables());
  state = {};
  name = service_lock = "";
  epoch_ = 0;
  if (!installed_) return false;
  site_.read("", [this](Row row) {
    check_publish_version(row[1].integer());
    epoch_ = row[2].integer();
    name = text_of(row[3]);
    service_lock = text_of(row[4]);
    state = nlohmann::json::parse(row[5].bytes());
  });
  return epoch_ > 0;
}

void SiteStore::install() {
  if (installed_) return;
  const std::vector<Table> tables = target_.tables();
  for (OwnTable* table : {&journal_, &site_}) {
    if (!table->is_in(tables)) table->create();
  }
  installed_ = true;
}

void SiteStore::uninstall() {
  site_.drop();
  journal_.drop();
  installed_ = false;
}

void SiteStore::update(const std::function<void()>& work) {
  const auto before = std::tuple(state, name, service_lock);
  try {
    Transaction transaction(target_);
    std::int64_t epoch = 0;
    site_.read("", [&](Row row) { epoch = row[2].integer(); }, true, 3);
    if (epoch != epoch_) throw_contended();
    pieces_ = 0;
    work();
    const std::string json = stored_text(state);
    const std::vector row = {Value::of_integer(1), Value::of_integer(kPublishVersion), Value::of_integer(epoch + 1),
                             Value::of_text(name), text_or_null(service_lock),         Value::of_text(json)};
    epoch == 0 ? site_.insert(row) : site_.update(row);
    transaction.commit();
    ++epoch_;
  } catch (...) {
    std::tie(state, name, service_lock) = before;
    throw;
  }
}

void SiteStore::append(const JournalPart& part, size_t table, std::string_view items) {
  const auto number = [](auto value) { return Value::of_integer(static_cast<std::int64_t>(value)); };
  const std::string frame = compressed(items);
  journal_.insert({{number(number_of(part)), number(pieces_++), number(part.ordinal), number(temporal::now()),
                    number(table), number(state.tables[table].layouts.size() - 1), Value::of_blob(frame)}});
}

void SiteStore::read(const JournalPart& part, const std::function<void(size_t, size_t, std::string_view)>& take) {
  journal_.read(fmt::format("part = {}", number_of(part)),
                [&](Row row) { take(row[4].integer(), row[5].integer(), decompressed(row[6].bytes())); });
}

std::vector<JournalPart> SiteStore::parts(std::int64_t batch_serial, std::int64_t export_serial) {
  if (!installed_) return {};
  std::map<std::int64_t, JournalPart> by_ordinal;
  journal_.read(
      fmt::format("part > {} OR part < {}", batch_serial, -export_serial),
      [&](Row row) {
        by_ordinal[row[2].integer()] = {row[0].integer() < 0, std::abs(row[0].integer()), row[2].integer()};
      },
      false, 3);
  std::vector<JournalPart> parts;
  parts.reserve(by_ordinal.size());
  for (const auto& entry : by_ordinal) parts.push_back(entry.second);
  return parts;
}

void SiteStore::erase_batches_after(std::int64_t serial) { journal_.erase(fmt::format("part > {}", serial)); }

void SiteStore::prune(std::int64_t retention_seconds) {
  const std::int64_t now = temporal::now();
  if (now - state.pruned_at < std::min<std::int64_t>(3600, retention_seconds) * temporal::kMicrosPerSecond) return;
  state.pruned_at = now;
  journal_.read(
      fmt::format("written < {} AND part <= {}", now - retention_seconds * temporal::kMicrosPerSecond,
                  state.acknowledged.serial),
      [&](Row row) {
        state.pruned_batch = std::max(state.pruned_batch, row[0].integer());
        state.pruned_export = std::max(state.pruned_export, -row[0].integer());
      },
      false, 1);
  journal_.erase(fmt::format("part >= {} AND part <= {}", -state.pruned_export, state.pruned_batch));
}

}  // namespace syncline
