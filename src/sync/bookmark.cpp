#include "sync/bookmark.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "data/row_codec.h"
#include "data/text_form.h"
#include "state/stream.h"

namespace syncline {

// NOLINTNEXTLINE(misc-use-internal-linkage): the library finds these by argument-dependent look-up
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, schema, name)

std::string Bookmark::id_of(const Identity& source) { return fmt::format("{:016x}", hash_64("\1" + source.address)); }

Bookmark::Bookmark(Target& target, const Identity& source) : id_(id_of(source)) {
  const std::vector<StoredStream> streams = target.store().streams(id_);
  if (streams.empty()) return;
  epoch_ = streams[0].epoch;
  stored_ = streams[0].checkpoint;
  if (stored_.empty()) return;
  const nlohmann::json json = nlohmann::json::parse(stored_);
  state_ = json.at("state");
  is_incremental_ = json.at("incremental");
  fed_ = json.at("fed");
  passed_over_ = json.at("passed_over");
}

void Bookmark::start_afresh() {
  state_.clear();
  fed_.clear();
  passed_over_.clear();
}

std::string Bookmark::encode() const {
  if (state_.empty() && !is_incremental_) return "";
  return nlohmann::json{
      {"state", state_}, {"incremental", is_incremental_}, {"fed", fed_}, {"passed_over", passed_over_}}
      .dump();
}

void Bookmark::prepare(Target& target, const Intake::Reading& reading, const std::vector<Table>& tables,
                       std::span<Task* const> tasks) {
  if (reading.is_shared) return;
  state_ = reading.state;
  is_incremental_ = reading.is_incremental;
  for (const Table& table : tables) {
    const bool is_fed = std::ranges::count(tasks, table.name, [](const Task* t) { return t->plan.source.name; }) > 0;
    std::vector<TableName>& list = is_fed ? fed_ : passed_over_;
    if (table.estimated_rows > 0 && std::ranges::count(list, table.name) == 0) list.push_back(table.name);
  }
  if (!reading.keeps_ids) return;
  if (target.schema().traits().only_tells) throw Error(ErrorKind::Usage, "known ids need a database as the target");
  KnownIds(target).install();
  std::ranges::copy_if(tasks, std::back_inserter(with_ids_), [](const Task* task) {
    return !task->plan.record.key.empty() && task->plan.source.estimated_rows > 0;
  });
}

void Bookmark::add_ids(KnownIds& known, Source& source, const TablePlan& plan) {
  const std::vector<std::string>& key = plan.record.key;
  if (std::ranges::any_of(key, [&](const std::string& name) { return !plan.mask_of(name).empty(); }))
    throw Error(ErrorKind::Usage, "known ids would keep its masked key in the clear", "Use state instead.");
  ReadRequest request{.table = &plan.source, .columns = plan.watch().key};
  Buffer scratch;
  source.read(request, [&](Batch& batch) {
    std::vector<std::string> ids;
    for (size_t row = 0; row < batch.size(); ++row) {
      if (std::ranges::any_of(batch[row], &Value::is_null)) continue;
      std::string& id = ids.emplace_back();
      for (size_t i = 0; i < key.size(); ++i)
        id.append(i > 0 ? "\x1f" : "").append(text_form(batch[row][i], request.columns[i].type, scratch));
    }
    known.add(plan.record.id(), std::move(ids));
  });
}

bool Bookmark::save(Target& target, Source& source) {
  const std::string encoded = encode();
  if (encoded == stored_ && with_ids_.empty()) return false;
  target.begin();
  StateStore& store = target.store();
  if (!(epoch_ == 0 ? store.add_stream(id_, 0, 1) : store.advance_stream(id_, 0, epoch_))) throw_contended();
  store.put_checkpoint(id_, 0, encoded);
  if (!with_ids_.empty()) {
    KnownIds known(target);
    for (const Task* task : with_ids_) add_ids(known, source, task->plan);
  }
  return true;
}

}  // namespace syncline
