#include "adapter/courier.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <deque>
#include <future>
#include <ranges>
#include "base/crash_point.h"
#include "base/strings.h"
#include "data/json_text.h"
#include "data/temporal.h"
#include "data/text_form.h"
#include "publish/items.h"

namespace syncline::adapter {
namespace {

const Structure& structure_named(const std::vector<Structure>& structures, const std::string& name) {
  const auto found = std::ranges::find(structures, name, &Structure::name);
  if (found != structures.end()) return *found;
  std::vector<std::string> names;
  std::ranges::transform(structures, std::back_inserter(names), &Structure::name);
  throw Error(ErrorKind::Usage, "the adapter has no structure " + name,
              fmt::format("It has {}. Leave the table out, or give it one of those names.", fmt::join(names, ", ")));
}

// A loose column's value says itself what it is.
Kind kind_to_write(const Value& value, const Type& type) {
  if (!type.loose) return type.kind == Kind::Geometry ? Kind::Bytes : type.kind;
  const bool is_truth = type.kind == Kind::Boolean && value.is_integer() && (value.integer() | 1) == 1;
  return is_truth ? Kind::Boolean : Kind::Any;
}

// Most results are empty objects, which become null.
Json members_of(simdjson::dom::element result) {
  if (!result.is_object()) throw Error(ErrorKind::Usage, "a record's result is no object");
  return result.get_object().value().size() == 0 ? Json() : parse_json(simdjson::minify(result));
}

Courier::Receipt receipt_of(const Json& result, const Secrets& secrets) {
  const auto error = result.find("error");
  if (error == result.end() || error->is_null()) return {};
  const std::string code = error->value("code", "");
  return {code.empty() ? "refused" : code,
          secrets.for_log(error->value("message", "the adapter refused it")).substr(0, 2000)};
}

}  // namespace

Courier::Courier(Adapter& adapter, const std::vector<Structure>& structures, const Table& table,
                 Cancellation& cancellation)
    : adapter_(adapter),
      cancellation_(cancellation),
      structure_(structure_named(structures, table.name.display())),
      ledger_(adapter.ledger(structure_.name)),
      columns_(table.columns),
      parents_(columns_.size()) {
  const std::vector<std::string> names = structure_.field_names();
  for (const Column& column : columns_) {
    const size_t field = std::ranges::find(names, column.name) - names.begin();
    const bool has_field = field < names.size() && (!structure_.assigns_ids || field != structure_.id);
    if (has_field && !structure_.fields[field].references.empty()) {
      const Structure& parent = structure_named(structures, structure_.fields[field].references);
      if (parent.assigns_ids) parents_[fields_.size()].ledger.emplace(adapter.ledger(parent.name));
      parents_[fields_.size()].structure = parent;
    }
    fields_.push_back(has_field ? std::optional(field) : std::nullopt);
  }
  for (const Structure& other : structures) {
    if (std::ranges::count(other.fields, structure_.name, &Structure::Field::references) > 0)
      children_.push_back(other.name);
  }
  const Index* key = table.natural_key();
  if (key == nullptr)
    throw Error(ErrorKind::Usage, "a table needs a key to be written to an adapter", "Name one with --key.");
  for (const std::string& name : key->columns) key_.push_back(table.column(name) - table.columns.data());
  if (!structure_.assigns_ids && key->columns != std::vector{names[structure_.id]})
    throw Error(ErrorKind::Usage,
                fmt::format("the key of {} must be its id field, {}", structure_.name, names[structure_.id]));
}

bool Courier::has_place_for(size_t column) const {
  return fields_[column] || (structure_.assigns_ids && std::ranges::count(key_, column) > 0);
}

bool Courier::writes(size_t column) const {
  const std::optional<size_t>& field = fields_[column];
  return field && (!structure_.fields[*field].is_read_only || field == structure_.id);
}

bool Courier::refers_to_itself(const Change& change, size_t cell) const {
  Buffer scratch;
  return parents_[cell].ledger && parents_[cell].structure.name == structure_.name && !change.after[cell].is_null() &&
         text_form(change.after[cell], columns_[cell].type, scratch) == key_text(change.after);
}

std::string Courier::key_text(Row row) const {
  std::string text;
  Buffer scratch;
  for (const size_t& cell : key_) {
    if (&cell != key_.data()) text += '\x1f';
    if (!row[cell].is_null()) text += text_form(row[cell], columns_[cell].type, scratch);
  }
  return text;
}

std::string Courier::append_values(Buffer& out, const Change& change, bool creates) const {
  Buffer scratch;
  char separator = '{';
  for (size_t cell = 0; cell < columns_.size(); ++cell) {
    const Value& value = change.after[cell];
    const std::optional<size_t>& field = fields_[cell];
    if (!writes(cell) || (creates && refers_to_itself(change, cell))) continue;
    if (!creates && (field == structure_.id || (!change.sends_all && is_same_value(change.before[cell], value))))
      continue;
    if (value.is_text() && !is_utf8(value.bytes()))
      return fmt::format("column {} has text that is not UTF-8", columns_[cell].name);
    out.append(std::exchange(separator, ','));
    append_json_string(out, columns_[cell].name);
    out.append(':');
    if (const std::optional<Ledger>& parent = parents_[cell].ledger; parent && !value.is_null()) {
      const std::optional<std::string> id = parent->id_of(text_form(value, columns_[cell].type, scratch));
      if (!id)
        return fmt::format("column {} refers to a row that {} lacks", columns_[cell].name,
                           parents_[cell].structure.name);
      out.append(json_text(parents_[cell].structure.json_of(*id)));
    } else {
      append_json(out, value, kind_to_write(value, columns_[cell].type), scratch);
    }
  }
  out.append(separator == '{' ? "{}" : "}");
  return "";
}

void Courier::take_results(Action action, std::span<const Errand* const> sent, const std::string& answer,
                           std::span<Receipt> receipts) {
  simdjson::dom::parser parser;
  simdjson::dom::array results;
  if (parser.parse(answer).get(results) != simdjson::SUCCESS || results.size() != sent.size())
    throw Error(ErrorKind::Usage, "it needs one result for each record");
  const Secrets secrets = adapter_.parameters.secrets();
  const std::int64_t now = temporal::now();
  if (action == Action::Create && structure_.assigns_ids) ledger_.set_open_creations("");
  auto next = results.begin();
  for (size_t i = 0; i < sent.size(); ++i, ++next) {
    const Json result = members_of(*next);
    Receipt& receipt = receipts[sent[i]->change] = receipt_of(result, secrets);
    if (action == Action::Delete && receipt.code == "missing") receipt = {};
    if (action == Action::Delete && receipt.code.empty()) {
      ledger_.unpair(sent[i]->key);
      // Or detectDeleted would take it for the outside system's doing.
      ledger_.add_known(stored_id(structure_, sent[i]->id), std::nullopt, now);
      ledger_.add_deletion(sent[i]->id, now + adapter_.skew());
    }
    if (action != Action::Create) continue;
    // One that exists may be from a run that was cut short.
    if (!structure_.assigns_ids && (receipt.code.empty() || receipt.code == "exists")) created_.push_back(sent[i]->key);
    if (!structure_.assigns_ids || !receipt.code.empty()) continue;
    if (ledger_.pair(sent[i]->key, created_.emplace_back(structure_.id_in(result.at("id"))))) {
      for (const std::string& child : children_) adapter_.ledger(child).set_note(kHasStaleReferences, "true");
    }
  }
  if (structure_.assigns_ids) note_creations();  // a paired record is never created again
}

void Courier::note_creations() {
  if (created_.empty()) return;
  const std::int64_t now = temporal::now();
  adapter_.store().transaction([&] {
    const bool has_deletions = ledger_.last_serial() > 0;
    for (const std::string& id : std::exchange(created_, {})) {
      if (has_deletions) ledger_.note_return(id, std::nullopt, INT64_MAX);
      ledger_.add_known(stored_id(structure_, id), std::nullopt, now);
    }
  });
}

void Courier::run(Action action, std::span<const Errand> errands, std::span<const Change> changes,
                  std::span<Receipt> receipts) {
  std::vector<const Errand*> sent;
  std::string records;
  Buffer values;
  Buffer reference;
  for (const Errand& errand : errands) {
    const Change& change = changes[errand.change];
    values.clear();
    receipts[errand.change] = {};
    if (std::string cause = action == Action::Delete ? "" : append_values(values, change, action == Action::Create);
        !cause.empty()) {
      receipts[errand.change] = {"unfit", std::move(cause)};
      continue;
    }
    if (action == Action::Update && values.view() == "{}") continue;
    records += sent.empty() ? "{" : ",{";
    if (action == Action::Create) {
      reference.clear();
      append_json_string(reference, reference_prefix_ + errand.key);
      records.append(R"("reference":)").append(reference.view());
    } else {
      records += R"("id":)" + json_text(structure_.json_of(errand.id));
    }
    if (action != Action::Create && !change.if_modified.empty())
      records += R"(,"ifModified":)" + json_text(change.if_modified);
    if (action != Action::Delete) records.append(R"(,"values":)").append(values.view());
    records += '}';
    sent.push_back(&errand);
  }
  if (sent.empty()) return;
  if (action == Action::Create && structure_.assigns_ids) ledger_.set_open_creations(records);
  deliver(action, records, sent, receipts);
}

void Courier::settle_open_creations() {
  const std::string records = ledger_.open_creations();
  if (records.empty()) return;
  std::deque<Errand> errands;
  std::vector<const Errand*> sent;
  for (const nlohmann::json& record : nlohmann::json::parse("[" + records + "]")) {
    const std::string reference = record.at("reference");
    sent.push_back(
        &errands.emplace_back(Errand{sent.size(), reference.substr(ledger_.note("reference prefix").size())}));
  }
  std::vector<Receipt> receipts(sent.size());
  deliver(Action::Create, records, sent, receipts);
}

// A record can refer to another of its batch, or to itself, only when that has its id.
void Courier::create(std::vector<Errand> errands, std::span<const Change> changes, std::span<Receipt> receipts) {
  std::vector<Errand> loops;
  for (size_t before = SIZE_MAX; errands.size() < std::exchange(before, errands.size());) {
    run(Action::Create, errands, changes, receipts);
    std::erase_if(errands, [&](const Errand& errand) {
      const auto is_loop = [&](size_t cell) { return refers_to_itself(changes[errand.change], cell); };
      if (receipts[errand.change].code.empty() &&
          std::ranges::any_of(std::views::iota(size_t{0}, columns_.size()), is_loop))
        loops.push_back({errand.change, errand.key, ledger_.id_of(errand.key).value_or("")});
      return receipts[errand.change].code != "unfit";
    });
  }
  if (loops.empty()) return;
  std::vector<Change> whole(changes.begin(), changes.end());
  for (Change& change : whole) change = {.after = change.after, .sends_all = true};
  run(Action::Update, loops, whole, receipts);
}

void Courier::deliver(Action action, const std::string& records, std::span<const Errand* const> sent,
                      std::span<Receipt> receipts) {
  constexpr std::array kMethods = {"deleteRecords", "updateRecords", "createRecords"};
  const char* method = kMethods.at(static_cast<size_t>(action));
  std::future<void> noting =
      std::async(created_.empty() ? std::launch::deferred : std::launch::async, [this] { note_creations(); });
  const std::string answer = adapter_.call(
      method, fmt::format(R"({{"structure":{},"records":[{}]}})", json_text(structure_.name), records), cancellation_);
  noting.get();
  crash_point("records-written");
  try {
    adapter_.store().transaction([&] { take_results(action, sent, answer, receipts); });
  } catch (...) {
    adapter_.blame(method);
  }
}

std::vector<Courier::Receipt> Courier::send(std::span<const Change> changes) {
  reference_prefix_ = ledger_.note("reference prefix");
  std::vector<Receipt> receipts(changes.size());
  std::array<std::vector<Errand>, 3> errands;
  const auto list = [&](Action action) -> std::vector<Errand>& { return errands.at(static_cast<size_t>(action)); };
  for (const Change& change : changes) {
    std::string key = key_text(change.after.empty() ? change.before : change.after);
    const std::optional<std::string> id = structure_.assigns_ids ? ledger_.id_of(key) : key;
    Action action = change.after.empty() ? Action::Delete : Action::Update;
    if (action == Action::Delete && !id) continue;
    if (action == Action::Update && (!id || (change.before.empty() && !(structure_.assigns_ids && change.sends_all))))
      action = Action::Create;
    list(action).push_back({static_cast<size_t>(&change - changes.data()), std::move(key), id.value_or("")});
  }
  // A change may come twice, and the outside system may have lost a record.
  const auto others = [&](Action action, std::string_view code) {
    std::vector<Errand> again;
    std::ranges::copy_if(list(action), std::back_inserter(again), [&](const Errand& errand) {
      return receipts[errand.change].code == code && changes[errand.change].sends_all && !errand.id.empty();
    });
    return again;
  };
  for (const Action action : {Action::Delete, Action::Update}) run(action, list(action), changes, receipts);
  create(list(Action::Create), changes, receipts);
  const std::vector<Errand> existing = others(Action::Create, "exists");
  create(others(Action::Update, "missing"), changes, receipts);
  run(Action::Update, others(Action::Update, "unfit"), changes, receipts);
  run(Action::Update, existing, changes, receipts);
  return receipts;
}

}  // namespace syncline::adapter
