#include "adapter/check.h"

#include <fmt/core.h>

#include "adapter/pull.h"
#include "data/row_codec.h"
#include "data/secret_box.h"
#include "data/temporal.h"
#include "drivers/records/cell_reader.h"

namespace syncline::adapter {
namespace {

using Status = Verdict::Status;

struct Skip {
  std::string reason;
};

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(ErrorKind::Failed, otherwise);
}

// What a whole read has shown.
struct Survey {
  std::vector<std::uint64_t> ids;  // hashes, sorted
  std::optional<std::int64_t> latest;
  std::string latest_id;
  std::string least_id;
  std::string greatest_id;
};

class Checker {
 public:
  Checker(Adapter& adapter, Cancellation& cancellation) : adapter_(adapter), cancellation_(cancellation) {}

  std::vector<Verdict> run(bool writes) {
    if (!step("getParametersMeta", [&] { adapter_.load_meta(cancellation_); })) return verdicts_;
    step("an unknown method", [&] { check_unknown_method(); });
    step("getClock", [&] {
      clock_ = adapter_.read_clock(cancellation_);
      remark_ = fmt::format("{:+.1f} s from ours", static_cast<double>(adapter_.skew()) / temporal::kMicrosPerSecond);
    });
    std::vector<Structure> structures;
    step("getStructures", [&] { structures = adapter_.structures(cancellation_); });
    for (const Structure& structure : structures) {
      Survey all;
      if (!step(structure.name + ": getRecords", [&] { all = survey(structure, 2000); })) continue;
      step(structure.name + ": pages", [&] {
        const auto size = static_cast<std::int64_t>(std::max<size_t>(all.ids.size() / 7, 1));
        expect(survey(structure, size).ids == all.ids, "smaller pages give other records");
      });
      step(structure.name + ": modified after", [&] { check_modified(structure, all); });
      step(structure.name + ": countRange", [&] { check_counts(structure, all); });
      step(structure.name + ": getDeletedIds", [&] { check_deleted(structure, all); });
      step(structure.name + ": create, update, delete", [&] {
        if (!writes) throw Skip{"give --write to test them"};
        check_writes(structure);
      });
    }
    return verdicts_;
  }

 private:
  bool step(std::string subject, const std::function<void()>& work) {
    Verdict& verdict = verdicts_.emplace_back(Verdict{std::move(subject)});
    try {
      work();
      verdict.remark = remark_;
    } catch (const Skip& skip) {
      std::tie(verdict.status, verdict.remark) = std::pair(Status::Skipped, skip.reason);
    } catch (...) {
      const Error error = current_error();
      if (error.kind() == ErrorKind::Cancelled) throw;
      const bool is_optional = error.code() == kUnsupported && !verdict.subject.ends_with("getRecords") &&
                               !verdict.subject.starts_with("get");
      verdict.status = is_optional ? Status::Skipped : Status::Failed;
      verdict.remark = is_optional ? "the adapter does not have it" : error.what();
    }
    remark_.clear();
    return verdict.status == Status::Passed;
  }

  Json ask(const char* method, const Json& parameters) {
    return adapter_.ask(method, parameters, cancellation_, [](const Json& result) { return result; });
  }

  void check_unknown_method() {
    std::string code;
    try {
      ask("noSuchMethod", Json::object());
    } catch (const Error& error) {
      code = error.code();
    }
    expect(code == kUnsupported, "it must answer with the error code -32601");
  }

  Survey survey(const Structure& structure, std::int64_t page_size) {
    Survey all;
    std::vector<std::optional<records::CellReader>> readers(structure.fields.size());
    for (size_t i = 0; i < readers.size(); ++i) {
      if (const std::optional<Type>& type = structure.fields[i].type) readers[i].emplace(records::Reading{*type});
    }
    const auto is_below = [&](const std::string& a, const std::string& b) {
      return structure.json_of(a) < structure.json_of(b);
    };
    Pull(adapter_, structure, {.page_size = page_size}, cancellation_).scan([&](records::Records& page) {
      for (size_t record = 0; record < page.entries.size(); ++record) {
        const std::string id(page[record][structure.id].text());
        for (size_t i = 0; i < readers.size(); ++i) {
          if (auto& reader = readers[i]; reader && !reader->read(page[record][i], page.arena))
            expect(false, fmt::format("field {} of record {} does not have its type", structure.fields[i].name, id));
        }
        const std::optional<std::int64_t> modified = modified_in(structure, page[record]);
        expect(modified || !structure.modified, fmt::format("record {} has no time of modification", id));
        if (modified > all.latest) std::tie(all.latest, all.latest_id) = std::pair(modified, id);
        if (all.ids.empty() || is_below(id, all.least_id)) all.least_id = id;
        if (all.ids.empty() || is_below(all.greatest_id, id)) all.greatest_id = id;
        all.ids.push_back(hash_64(id));
      }
    });
    std::ranges::sort(all.ids);
    expect(std::ranges::adjacent_find(all.ids) == all.ids.end(), "two records have one id");
    remark_ = fmt::format("{} records", all.ids.size());
    return all;
  }

  // As objects.
  std::vector<Json> records_after(const Structure& structure, const Json& after, size_t most) {
    std::vector<Json> found;
    Json request{
        {"structure", structure.name}, {"after", after}, {"limit", std::min<size_t>(most, 2000)}, {"page", nullptr}};
    do {
      const Json page = ask("getRecords", request);
      for (const Json& record : page.at("records")) {
        Json& named = found.emplace_back(record.is_object() ? record : Json::object());
        for (size_t i = 0; record.is_array() && i < structure.fields.size(); ++i)
          named[structure.fields[i].name] = record.at(i);
      }
      request["page"] = page.at("next");
    } while (!request["page"].is_null() && found.size() < most);
    return found;
  }

  bool shows(const Structure& structure, const Json& after, const std::string& id) {
    return std::ranges::any_of(records_after(structure, after, SIZE_MAX), [&](const Json& record) {
      return id_text(record.at(structure.fields[structure.id].name)) == id;
    });
  }

  void check_modified(const Structure& structure, const Survey& all) {
    if (!all.latest)
      throw Skip{structure.modified ? "it has no records" : "it has no modifiedField, so it is read whole"};
    expect(*all.latest <= adapter_.read_clock(cancellation_) + temporal::kMicrosPerSecond,
           "a record is modified later than getClock says it is now");
    expect(shows(structure, iso_time(*all.latest - 1), all.latest_id),
           "a record that was modified after the time is missing");
    expect(records_after(structure, iso_time(*all.latest + temporal::kMicrosPerDay), 1).empty(),
           "it gives records from before the time");
  }

  void check_counts(const Structure& structure, const Survey& all) {
    if (all.ids.empty()) throw Skip{"it has no records"};
    const auto count = [&](const std::string& from, const std::string& to) {
      return ask("countRange",
                 {{"structure", structure.name}, {"from", structure.json_of(from)}, {"to", structure.json_of(to)}});
    };
    expect(count(all.least_id, all.least_id) == 1, "a range must hold both of its ends");
    expect(count(all.least_id, all.greatest_id) == all.ids.size(), "the count of all ids is not that of the records");
  }

  void check_deleted(const Structure& structure, const Survey& all) {
    if (!structure.modified) throw Skip{"it is read whole"};
    const Json page =
        ask("getDeletedIds",
            {{"structure", structure.name}, {"after", iso_time(clock_ - temporal::kMicrosPerDay)}, {"page", nullptr}});
    expect(page.contains("next") && page.contains("ids") && page.at("ids").is_array(), "it needs both ids and next");
    const auto is_back = [&](const Json& id) {
      return std::ranges::binary_search(all.ids, hash_64(structure.id_in(id)));
    };
    remark_ = fmt::format("{} ids, of which {} have come back", page.at("ids").size(),
                          std::ranges::count_if(page.at("ids"), is_back));
  }

  void check_writes(const Structure& structure) {
    const std::vector<Json> some = records_after(structure, nullptr, 1);
    if (some.empty()) throw Skip{"it has no record to copy"};
    const std::string& id_field = structure.fields[structure.id].name;
    Json values = some[0];
    for (const Structure::Field& field : structure.fields) {
      if (field.is_read_only || field.name == id_field) values.erase(field.name);
    }
    const std::string reference = "syncline-check-" + random_hex(6);
    Json made = values;
    if (!structure.assigns_ids)
      made[id_field] = structure.has_text_ids ? Json(reference) : Json(2'000'000'000 - hash_64(reference) % 1'000'000);
    const auto write = [&](const char* method, const Json& record) {
      const Json results = ask(method, {{"structure", structure.name}, {"records", Json::array({record})}});
      expect(results.is_array() && results.size() == 1 && results[0].is_object(),
             std::string(method) + " needs one object for each record");
      return results[0];
    };
    const auto code = [](const Json& result) {
      return result.value("error", Json()).is_null() ? "" : result.at("error").value("code", "refused");
    };
    const Json since =
        structure.modified ? Json(iso_time(adapter_.read_clock(cancellation_) - temporal::kMicrosPerSecond)) : Json();
    const Json creation{{"reference", reference}, {"values", made}};
    const Json first = write("createRecords", creation);
    expect(code(first).empty(), "it refuses a copy of its first record: " + json_text(first));
    const Json id = structure.assigns_ids ? first.at("id") : made.at(id_field);
    const bool is_shown = shows(structure, since, id_text(id));
    const Json second = write("createRecords", creation);
    const bool is_doubled = structure.assigns_ids && code(second).empty() && second.at("id") != id;
    if (is_doubled) write("deleteRecords", {{"id", second.at("id")}});
    const std::string stale =
        structure.modified ? code(write("updateRecords", {{"id", id}, {"values", values}, {"ifModified", iso_time(0)}}))
                           : "changed";
    const std::string updated = code(write("updateRecords", {{"id", id}, {"values", values}}));
    expect(code(write("deleteRecords", {{"id", id}})).empty(), "it does not delete the record " + id_text(id));
    expect(is_shown, "getRecords does not give a new record");
    expect(!is_doubled, "a second create with the same reference must give the same id");
    expect(structure.assigns_ids || code(second) == "exists", "a second create of an id must give the code exists");
    expect(stale == "changed", "an update with another ifModified must give the code changed");
    expect(updated.empty(), "it refuses an update");
    expect(code(write("updateRecords", {{"id", id}, {"values", values}})) == "missing",
           "an update of a deleted record must give the code missing");
  }

  Adapter& adapter_;
  Cancellation& cancellation_;
  std::vector<Verdict> verdicts_;
  std::string remark_;
  std::int64_t clock_ = 0;
};

}  // namespace

std::vector<Verdict> check(Adapter& adapter, bool writes, Cancellation& cancellation) {
  const std::shared_ptr<void> sync = adapter.begin_sync();
  return Checker(adapter, cancellation).run(writes);
}

Json json_of(const std::vector<Verdict>& verdicts) {
  constexpr std::array kStatuses = {"passed", "skipped", "failed"};
  Json checks = Json::array();
  for (const Verdict& each : verdicts)
    checks.push_back({{"subject", each.subject},
                      {"status", kStatuses.at(static_cast<size_t>(each.status))},
                      {"remark", each.remark}});
  return {{"passed", std::ranges::count(verdicts, Status::Failed, &Verdict::status) == 0}, {"checks", checks}};
}

}  // namespace syncline::adapter
