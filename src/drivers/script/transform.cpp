// A transform may add, drop and retype columns, which only its results show. So each table goes through it whole when
// the snapshot is taken, and is then read like a script's.

#include <fmt/core.h>

#include "data/type_names.h"
#include "drivers/script/crossing.h"
#include "drivers/script/driver.h"
#include "drivers/script/harvest.h"
#include "drivers/script/script.h"

namespace syncline::script {
namespace {

using Json = nlohmann::json;
using records::Readable;

// What the target remembers of a transformed table says nothing about the rows that go in.
class InnerBriefing final : public Briefing {
 public:
  explicit InnerBriefing(Briefing& outer) : Briefing(outer.options()), outer_(outer) {}

  [[nodiscard]] bool takes(const Table& table) const override { return outer_.takes(table); }
  [[nodiscard]] TableOptions options_of(const TableName& table) override { return outer_.options_of(table); }
  [[nodiscard]] std::vector<TableName> fed_tables() const override { return outer_.fed_tables(); }
  Recollection recall(const TableName& table) override {
    Recollection known = outer_.recall(table);
    if (options_of(table).transform.empty()) return known;
    Recollection key_alone{.key = known.key};
    for (const std::string& name : known.key) key_alone.columns.push_back({.name = name});
    if (known.key.empty() && !known.columns.empty()) key_alone.columns.push_back({.name = known.columns[0].name});
    return key_alone;
  }
  std::optional<Type> wanted_type(const TableName& table, const std::string& column) override {
    return options_of(table).transform.empty() ? outer_.wanted_type(table, column) : std::nullopt;
  }
  [[nodiscard]] Use use() const override { return outer_.use(); }
  std::string target_name() override { return outer_.target_name(); }
  Positions take_over(const std::vector<Partition>& partitions, bool fences) override {
    return outer_.take_over(partitions, fences);
  }
  bool was_incremental() override { return outer_.was_incremental(); }
  std::string state() override { return outer_.state(); }
  bool is_known(const TableName& table, const std::string& id) override { return outer_.is_known(table, id); }
  std::vector<std::string> known_ids(const TableName& table, std::int64_t before) override {
    return outer_.known_ids(table, before);
  }

 private:
  Briefing& outer_;
};

// The result keeps what its columns had, as far as they are still there.
void inherit_definition(Table& result, const Table& from) {
  const auto has_all = [&](const std::vector<std::string>& names) {
    return std::ranges::all_of(names, [&](const std::string& name) { return result.column(name) != nullptr; });
  };
  for (Column& column : result.columns) {
    const Column* former = from.column(column.name);
    if (former == nullptr || former->type.native != column.type.native) continue;
    std::tie(column.fallback, column.next_count) = std::tie(former->fallback, former->next_count);
  }
  const std::vector<std::string> key = result.indexes.empty() ? std::vector<std::string>() : result.indexes[0].columns;
  for (Index index : from.indexes) {
    const bool is_in_key =
        std::ranges::all_of(index.columns, [&](const auto& name) { return std::ranges::count(key, name) > 0; });
    index.unique = index.unique && !is_in_key;
    index.primary = false;
    if (has_all(index.columns)) result.indexes.push_back(std::move(index));
  }
  std::ranges::copy_if(from.foreign_keys, std::back_inserter(result.foreign_keys), has_all, &ForeignKey::columns);
  result.base = from.base;
}

class TransformedSource final : public records::RecordSource {
 public:
  TransformedSource(std::unique_ptr<Source> inner, Cancellation& cancellation)
      : RecordSource(inner->identity()), inner_(std::move(inner)), cancellation_(cancellation) {}

  void release() override { inner_->release(); }
  void acknowledge() override {
    if (inner_->intake() != nullptr) inner_->intake()->acknowledge();
  }
  bool await() override { return inner_->intake()->await(); }
  std::vector<std::string> other_objects() override { return inner_->other_objects(); }
  void check_access(const Table& table, const std::string& filter) override {
    transformed_.contains(table.name) ? RecordSource::check_access(table, "") : inner_->check_access(table, filter);
  }

 private:
  void gather(Briefing& briefing, Reading& reading) override {
    InnerBriefing inner_briefing(briefing);
    if (inner_->intake() != nullptr) inner_->intake()->brief(inner_briefing);
    const std::vector<Table> tables = inner_->snapshot();
    if (inner_->intake() != nullptr) reading = inner_->intake()->reading();
    std::map<std::string, Script> scripts;
    Harvest harvest(briefing);
    const TableName* current = nullptr;
    const auto emit = [&](std::string_view service, std::string_view description, std::string_view rows) {
      if (service == "emit") harvest.add(description, rows, current);
      return service == "emit" ? std::optional<std::string>("") : std::nullopt;
    };
    for (const Table& table : tables) {
      const TableOptions options = briefing.options_of(table.name);
      if (options.transform.empty() || !briefing.takes(table) || table.columns.empty()) {
        put({table, [this](const ReadRequest& request, const BatchSink& sink) { inner_->read(request, sink); }});
        continue;
      }
      transformed_.insert(*(current = &table.name));
      add(table, [&] {
        inner_->check_access(table, options.where);
        Script& script =
            scripts.try_emplace(options.transform, options.transform, briefing.options(), "", cancellation_, emit)
                .first->second;
        return transform(table, options, script, harvest, briefing, reading);
      });
    }
  }

  // Gives whether a key has changed.
  bool run(const Table& table, const ReadRequest& request, const std::vector<std::string>& key, Script& script) {
    std::vector<std::string> names;
    std::ranges::transform(table.columns, std::back_inserter(names), &Column::name);
    std::string start =
        Json{{"table", table.name.display()}, {"names", names}, {"key", key}, {"incremental", request.with_deleted}}
            .dump();
    start.pop_back();
    bool changes_key = false;
    inner_->read(request, [&](Batch& batch) {
      Json remarks = Json::array();
      for (const Batch::Remark& remark : batch.remarks()) {
        // What the transform would have hidden is kept only where it is the last copy.
        const std::string text = request.with_deleted ? remark.text : "";
        remarks.push_back(remark.is_deleted ? Json::array({remark.row})
                                            : Json::array({remark.row, remark.cause, text}));
      }
      const std::string rows = rows_for_script(batch.rows(), request.columns);
      if (script
              .call("transform", fmt::format(R"({},"remarks":{},"rows":{}}})", start,
                                             remarks.dump(-1, ' ', false, Json::error_handler_t::replace), rows))
              .get<bool>())
        changes_key = true;
    });
    return changes_key;
  }

  std::optional<Readable> transform(const Table& table, const TableOptions& options, Script& script, Harvest& harvest,
                                    Briefing& briefing, Reading& reading) {
    const bool is_incremental = reading.is_incremental && !reading.whole.contains(table.name);
    ReadRequest request{.table = &table,
                        .columns = table.columns,
                        .filter = options.where,
                        .with_deleted = is_incremental,
                        .batch_bytes = size_t{1} << 18U};
    const std::vector<Column> recalled = briefing.recall(table.name).columns;
    Harvest::Crop& crop = harvest.crops()[table.name];
    records::Outline& outline = crop.outline;
    outline = {.name = table.name, .has_fixed_columns = !is_incremental, .is_incremental = is_incremental};
    for (Column& column : request.columns) {
      if (column.type.kind == Kind::Array) column.type.kind = Kind::Json;
      const Type& type = column.type;
      const auto former = std::ranges::find(recalled, column.name, &Column::name);
      // A type that was only inferred gives way to the one that earlier results have shown.
      if (table.is_counted && former != recalled.end() && former->type.native != type.native) continue;
      outline.inherited[column.name] = type.kind == Kind::Json && type.base.ends_with("[]") ? plain_type(type) : type;
    }
    if (const Index* key = table.natural_key()) outline.key = key->columns;
    const bool changes_key = run(table, request, outline.key, script);
    if (reading.is_incremental && (changes_key || (outline.key.empty() && !options.key.empty())))
      throw Error(ErrorKind::Usage,
                  "its transform changes or makes the key, so the deletes of an incremental read would find no row");
    outline.is_key_distinct = !changes_key && options.key.empty() && table.enforces(outline.key);
    if (crop.offsets.empty() && recalled.empty()) {
      Table empty = table;
      if (std::exchange(empty.estimated_rows, 0) > 0)
        reading.notes.push_back(fmt::format("{} drops every row of {}", options.transform, table.name.display()));
      return Readable{std::move(empty), [](const ReadRequest& /*request*/, const BatchSink& /*sink*/) {}};
    }
    std::optional<Readable> result = records::infer_table(outline, harvest.scan_of(crop), briefing, reading.notes);
    if (result) inherit_definition(result->table, table);
    return result;
  }

  std::unique_ptr<Source> inner_;
  Cancellation& cancellation_;
  std::set<TableName> transformed_;
};

}  // namespace

std::unique_ptr<Source> transformed(std::unique_ptr<Source> source, Cancellation& cancellation) {
  return std::make_unique<TransformedSource>(std::move(source), cancellation);
}

}  // namespace syncline::script
