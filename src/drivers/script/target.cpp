#include <fmt/core.h>

#include "drivers/script/crossing.h"
#include "drivers/script/driver.h"
#include "drivers/script/script.h"

namespace syncline::script {
namespace {

using Json = nlohmann::json;

class ScriptWriter final : public Outlet::Writer {
 public:
  ScriptWriter(Script& script, Table table) : script_(script), table_(std::move(table)) {
    const Index* key = table_.natural_key();
    Json fields = Json::array();
    for (const Column& column : table_.columns) {
      fields.push_back({{"name", column.name},
                        {"type", column.type.native},
                        {"key", key != nullptr && std::ranges::count(key->columns, column.name) > 0}});
    }
    start_ = fmt::format(R"({{"table":{},"fields":{})", Json(table_.name.name).dump(), fields.dump());
  }

  std::vector<Outlet::Refusal> write(Rows rows, std::span<const Outlet::Status> statuses) override {
    script_.call("write", fmt::format(R"({},"statuses":{},"rows":{}}})", start_,
                                      Json(std::vector(statuses.begin(), statuses.end())).dump(),
                                      rows_for_script(rows, table_.columns)));
    return {};
  }
  void finish() override {}

 private:
  Script& script_;
  Table table_;
  std::string start_;
};

// The script is opened when the first change comes, so a run with none does not call it.
class ScriptTarget final : public records::OutletTarget {
 public:
  ScriptTarget(const Address& address, Cancellation& cancellation, records::OpenStore open_store)
      : OutletTarget(address, folder_beside(address.path), cancellation, open_store),
        path_(address.path),
        cancellation_(cancellation) {
    if (!std::filesystem::is_regular_file(path_))
      throw Error(ErrorKind::Usage, "there is no such file", "Check the path.");
  }

  [[nodiscard]] Traits outlet_traits() const override {
    return {.takes_changes = true, .takes_any_source = true, .folder = folder()};
  }

  void start(const SyncOptions& options) override {
    options_ = options;
    OutletTarget::start(options);
  }

  std::unique_ptr<Writer> open(const Table& table, const TableOptions& /*options*/, bool /*repairs*/) override {
    if (failure_) throw Error(*failure_);
    try {
      if (!script_) {
        script_ = std::make_unique<Script>(path_, options_, "", cancellation_, [](auto...) { return std::nullopt; });
        script_->call("openWriter", Json::array({options_.payload ? Json(*options_.payload) : Json()}).dump());
      }
    } catch (const Error& error) {
      failure_ = error;
      throw;
    }
    return std::make_unique<ScriptWriter>(*script_, table);
  }

  void end() override {
    if (const std::unique_ptr<Script> script = std::move(script_)) script->call("closeWriter", "null", true);
  }

 private:
  std::string path_;
  Cancellation& cancellation_;
  SyncOptions options_;
  std::unique_ptr<Script> script_;
  std::optional<Error> failure_;  // to open it
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation, records::OpenStore open_store) {
  return std::make_unique<ScriptTarget>(address, cancellation, open_store);
}

}  // namespace syncline::script
