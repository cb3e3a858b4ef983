// The cursors commit in the target, and the known ids afterwards in the local store. A random token ties the two
// together: where it does not match, as after a crash in between or a restore of either, every record is read again.

#include "adapter/driver.h"
#include "adapter/pull.h"
#include "base/crash_point.h"
#include "data/secret_box.h"
#include "drivers/records/inference.h"

namespace syncline::adapter {
namespace {

class AdapterSource final : public records::RecordSource {
 public:
  AdapterSource(Adapter& adapter, Cancellation& cancellation)
      : RecordSource({"adapter:" + adapter.id(), "adapter:" + adapter.id()}),
        adapter_(adapter),
        cancellation_(cancellation) {}

  void acknowledge() override {
    crash_point("before-ledger");
    LocalStore& store = adapter_.store();
    store.transaction([&] {
      for (const std::shared_ptr<Pull>& pull : std::exchange(pulls_, {})) pull->remember();
      store.run("INSERT INTO readings (token) VALUES (?)", {token_});
      store.run("DELETE FROM readings WHERE token = ?", {former_token_});
      // Of targets that are gone, or keep no state.
      store.run(
          "DELETE FROM readings WHERE serial = (SELECT min(serial) FROM readings) AND (SELECT count(*) FROM readings) "
          "> 1000");
    });
  }

 private:
  Json cursors_in(const std::string& state) {
    const Json stored = state.empty() ? Json{{"token", ""}} : Json::parse(state);
    former_token_ = stored.at("token");
    const bool matches = adapter_.store().number("SELECT 1 FROM readings WHERE token = ?", {former_token_}).has_value();
    return matches ? stored.at("cursors") : Json::object();
  }

  void gather(Briefing& briefing, Reading& reading) override {
    const std::shared_ptr<void> sync = adapter_.begin_sync();
    const std::vector<Structure> structures = adapter_.structures(cancellation_);
    const std::int64_t clock = adapter_.read_clock(cancellation_);
    Json cursors = cursors_in(briefing.state());
    pulls_.clear();
    for (const Structure& structure : structures) {
      const TableName name{"", structure.name};
      if (!briefing.takes({.name = name})) {
        add({.name = name}, [] { return std::nullopt; });
        continue;
      }
      const auto pull = pulls_.emplace_back(std::make_shared<Pull>(
          adapter_, structure, Pull::Request{Cursor::from(cursors.value(structure.name, Json())), clock},
          cancellation_));
      cursors[structure.name] = pull->cursor().json();
      if (pull->is_whole()) reading.whole.insert(name);
      add({.name = name}, [&] {
        return records::infer_table(
            outline_of(*pull, briefing), [pull](const records::TakeRecords& take) { pull->scan(take); }, briefing,
            reading.notes);
      });
    }
    reading.is_incremental = reading.whole.size() < pulls_.size();
    // Its tables commit one by one, so after a failure the target may have ids that the ledger lacks.
    if (!reading.whole.empty() && !briefing.options().dry_run && !former_token_.empty())
      adapter_.store().run("DELETE FROM readings WHERE token = ?", {former_token_});
    token_ = random_hex(12);
    reading.state = json_text({{"token", token_}, {"cursors", cursors}});
  }

  static records::Outline outline_of(const Pull& pull, Briefing& briefing) {
    const Structure& structure = pull.structure();
    records::Outline outline{.name = {"", structure.name},
                             .key = {structure.fields[structure.id].name},
                             .columns = structure.field_names(),
                             .has_fixed_columns = true,
                             .is_incremental = !pull.is_whole()};
    const std::vector<std::string> key = briefing.options_of(outline.name).key;
    if (!key.empty() && key != outline.key && !records::key_cells(key, outline.name, outline.columns).empty())
      throw Error(ErrorKind::Usage, "an adapter's records are identified by their ids", "Leave --key out.");
    for (const Structure::Field& field : structure.fields) {
      if (field.type) outline.declared[field.name] = *field.type;
    }
    return outline;
  }

  Adapter& adapter_;
  Cancellation& cancellation_;
  std::vector<std::shared_ptr<Pull>> pulls_;
  std::string former_token_;
  std::string token_;
};

}  // namespace

std::unique_ptr<Source> open_source(Adapter& adapter, Cancellation& cancellation) {
  return std::make_unique<AdapterSource>(adapter, cancellation);
}

}  // namespace syncline::adapter
