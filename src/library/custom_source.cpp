#include "library/custom_source.h"

#include <fmt/core.h>

#include "data/text_form.h"
#include "data/type_names.h"
#include "drivers/records/inference.h"
#include "drivers/records/record_spool.h"

namespace syncline {
namespace {

using records::Form;

records::Cell cell_of(const api::Cell& cell, Buffer& scratch) {
  if (const auto* text = std::get_if<std::string>(&cell)) return {Form::String, *text};
  if (const auto* truth = std::get_if<bool>(&cell)) return {Form::Boolean, *truth ? "true" : "false"};
  if (const auto* number = std::get_if<std::int64_t>(&cell))
    return {Form::Number, text_form(Value::of_integer(*number), Kind::Integer, scratch)};
  if (const auto* real = std::get_if<double>(&cell))
    return {Form::Real, text_form(Value::of_real(*real), Kind::Float, scratch)};
  return {Form::Null, ""};
}

records::Outline outline_of(const api::Table& table) {
  records::Outline outline{.name = {"", table.name}, .has_fixed_columns = true};
  for (const api::Field& field : table.fields) {
    const std::optional<Type> type = parse_plain_type(field.type);
    if (!type && !field.type.empty())
      throw Error(ErrorKind::Usage, fmt::format("field {} has the unknown type {}", field.name, field.type));
    if (field.name.empty() || std::ranges::count(outline.columns, field.name) > 0)
      throw Error(ErrorKind::Usage, fmt::format("each field of {} needs a name of its own", table.name));
    outline.columns.push_back(field.name);
    if (type) outline.declared[field.name] = *type;
    if (field.is_key) outline.key.push_back(field.name);
  }
  return outline;
}

class CustomSource final : public records::RecordSource {
 public:
  CustomSource(const api::Source& source, const Address& address, Cancellation& cancellation)
      : RecordSource({address.canonical(), address.canonical()}), source_(source), cancellation_(cancellation) {}

 private:
  void gather(Briefing& briefing, Reading& reading) override {
    for (const api::Table& table : source_.tables) {
      if (table.name.empty() || std::ranges::count(source_.tables, table.name, &api::Table::name) > 1)
        throw Error(ErrorKind::Usage, "each table needs a name of its own");
      add({.name = {"", table.name}}, [&] {
        const records::Outline outline = outline_of(table);
        return infer_table(outline, spool_of(table).into_scan(table.name + ", row ", outline.columns), briefing,
                           reading.notes);
      });
    }
  }

  [[nodiscard]] records::RecordSpool spool_of(const api::Table& table) const {
    records::RecordSpool spool;
    std::vector<Buffer> scratches(table.fields.size());
    std::vector<records::Cell> cells(table.fields.size());
    std::optional<Error> failure;  // it stands even if the caller catches it
    const auto emit = [&](const std::vector<api::Cell>& row) {
      try {
        cancellation_.check();
        if (row.size() != cells.size())
          throw Error(ErrorKind::Failed, fmt::format("a row has {} cells for {} fields", row.size(), cells.size()));
        for (size_t i = 0; i < row.size(); ++i) cells[i] = cell_of(row[i], scratches[i]);
        spool.add(spool.size() + 1, cells, false);
      } catch (...) {
        failure = current_error();
        throw;
      }
    };
    try {
      table.read(emit);
    } catch (...) {
      throw current_error();
    }
    if (failure) throw Error(*failure);
    return spool;
  }

  const api::Source& source_;
  Cancellation& cancellation_;
};

}  // namespace

Driver driver_of(const api::Source& source) {
  return {[&source](const Address& address, Cancellation& cancellation) {
    return std::make_unique<CustomSource>(source, address, cancellation);
  }};
}

}  // namespace syncline
