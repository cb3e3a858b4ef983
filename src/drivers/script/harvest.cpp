#include "drivers/script/harvest.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "connector/target.h"
#include "data/type_names.h"
#include "drivers/script/crossing.h"

namespace syncline::script {
namespace {

using Json = nlohmann::json;

std::vector<std::string> take_fields(const Json& fields, records::Outline& outline) {
  std::vector<std::string> names;
  std::vector<std::string> key;
  const auto fail = [&](const std::string& why) {
    throw Error(ErrorKind::Failed, fmt::format("table {}: {}", outline.name.display(), why));
  };
  for (const Json& field : fields) {
    const Json name = field.is_object() ? field.value("name", Json()) : Json();
    if (!name.is_string() || name.get_ref<const std::string&>().empty())
      fail(fmt::format("field {} has no name", names.size() + 1));
    if (std::ranges::count(names, name.get<std::string>()) > 0) fail("it has two fields " + name.get<std::string>());
    names.push_back(name);
    if (field.value("key", false)) key.push_back(name);
    const Json type = field.value("type", Json());
    if (type.is_null()) continue;
    const std::optional<Type> known = type.is_string() ? parse_plain_type(type.get<std::string>()) : std::nullopt;
    if (!known) fail(fmt::format("field {} has the unknown type {}", names.back(), type.dump()));
    if (known) outline.declared[name] = *known;
  }
  if (!key.empty()) outline.key = std::move(key);
  return names;
}

}  // namespace

std::vector<std::string> Harvest::names_by_position(const TableName& table, size_t width) {
  const Briefing::Recollection known = briefing_.recall(table);
  std::vector<std::string> names;
  std::ranges::transform(known.target_columns.empty() ? known.columns : known.target_columns, std::back_inserter(names),
                         &Column::name);
  while (known.target_columns.empty() && names.size() < std::min(width, records::kMostColumns + 1))
    names.push_back(fmt::format("c{}", names.size() + 1));
  names.resize(std::min(names.size(), width));
  return names;
}

void Harvest::add(std::string_view description, std::string_view rows, const TableName* table) {
  const Json batch = Json::parse(description);
  const TableName name = table != nullptr ? *table : TableName{"", batch.at("table")};
  if (name.name.empty() || name.name.starts_with(kOwnPrefix))
    throw Error(ErrorKind::Failed, fmt::format("a table cannot be named '{}'", name.name));
  if (rows.size() > records::kMostRecordBytes)
    throw Error(ErrorKind::Failed,
                fmt::format("a record of {} is longer than {} MB", name.display(), records::kMostRecordBytes >> 20U));
  Crop& crop = crops_[name];
  crop.outline.name = name;
  const Json& fields = batch.at("fields");
  const std::vector<std::string> names =
      fields.is_null() ? names_by_position(name, widest_row(std::string(rows))) : take_fields(fields, crop.outline);
  const std::string kept = Json{{"names", names}, {"remarks", batch.at("remarks")}}.dump();
  crop.offsets.emplace_back(file_->add(kept), file_->add(rows));
}

records::Scan Harvest::scan_of(const Crop& crop) const {
  return [file = file_, offsets = crop.offsets,
          origin = crop.outline.name.display() + ", record "](const records::TakeRecords& take) {
    records::Records records;
    std::uint64_t number = 1;
    for (const auto& [place, rows_place] : offsets) {
      const Json description = Json::parse(file->read(place));
      std::vector<Batch::Remark> remarks;
      for (const Json& remark : description.at("remarks"))
        remarks.push_back({.row = remark.at(0),
                           .is_deleted = remark.size() == 1,
                           .cause = remark.size() == 1 ? "" : remark.at(1),
                           .text = remark.size() < 3 ? "" : remark.at(2)});
      records.clear();
      records.origin = origin;
      records.names = description.at("names");
      records.bytes.append(file->read(rows_place));
      add_rows_from_script(records, std::move(remarks), number);
      number += records.entries.size();
      take(records);
    }
  };
}

}  // namespace syncline::script
