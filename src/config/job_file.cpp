#include "config/job_file.h"

#include <filesystem>

#include <fmt/format.h>

#include "base/error.h"
#include "base/strings.h"
#include "config/service_sections.h"
#include "config/yaml_document.h"

namespace syncline {
namespace {

using Entry = YamlDocument::Entry;
using Names = std::vector<std::string>;

Names option_names(bool of_tables_only, Names more) {
  for (const OptionSpec& spec : sync_options()) {
    if (!of_tables_only || spec.set_for_table != nullptr) more.emplace_back(spec.name);
  }
  return more;
}

const Entry* find_entry(const std::vector<Entry>& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  return found == entries.end() ? nullptr : &*found;
}

Names names_of(const std::vector<Entry>& entries) {
  Names names;
  for (const Entry& entry : entries) names.push_back(entry.name);
  return names;
}

}  // namespace

class JobFile::Reader {
 public:
  explicit Reader(const std::string& path) : document_(path) {
    const Names sections = {"connections", "defaults", "jobs", "server", "publishers", "adapters", "sites"};
    const std::vector<Entry> given = document_.keys(document_.root(), sections);
    const auto section = [&](const std::string& name) {
      return find_entry(given, name) == nullptr ? Entry{name, YAML::Node(YAML::NodeType::Null)}
                                                : *find_entry(given, name);
    };
    defaults_ = document_.keys(section("defaults"), option_names(false, {}));
    server_ = document_.keys(section("server"), service_key_names("server"));
    connections_ = document_.entries(section("connections"));
    jobs_ = document_.entries(section("jobs"));
    publishers_ = document_.entries(section("publishers"));
    adapters_ = document_.entries(section("adapters"));
    sites_ = document_.entries(section("sites"));
    // A mistake shows at once, also in a job that is not run now.
    for (const Entry& connection : connections_) (void)read_connection(connection, false);
    (void)service(false);
  }

  [[nodiscard]] ServiceConfig service(bool expand) const {
    const ServiceSections read = sections(expand);
    ServiceConfig config{.folder = document_.beside(""), .listen = read.listen(server_)};
    for (const Entry& entry : jobs_) {
      const Job job = read_job(entry, expand);
      const std::vector<Entry> keys = job_keys(entry);
      config.jobs.push_back({entry.name, job, read.schedule(keys, job.options.follow), read.hooks(keys, server_)});
      if (job.options.follow && config.jobs.back().schedule.every)
        document_.fail(entry, "a job cannot have both every and follow");
    }
    for (const Entry& entry : publishers_) {
      if (has_job(entry.name)) document_.fail(entry, "a job has the name " + entry.name + " too");
      config.jobs.push_back(read.publisher(entry, server_));
    }
    for (const Entry& entry : adapters_) config.adapters.push_back(read.adapter(entry));
    for (const Entry& entry : sites_) config.sites.push_back(read.site(entry));
    return config;
  }

  [[nodiscard]] AdapterConfig adapter(const std::string& id) const {
    if (const Entry* entry = find_entry(adapters_, id)) return sections(true).adapter(*entry);
    throw Error(ErrorKind::Usage, fmt::format("{} has no adapter {}", document_.path(), id),
                "Add it under the key adapters.");
  }

  [[nodiscard]] std::optional<SiteConfig> site(const std::string& name) const {
    const Entry* entry = find_entry(sites_, name);
    return entry == nullptr ? std::nullopt : std::optional(sections(true).site(*entry));
  }

  [[nodiscard]] std::string state_path() const { return sections(true).state_path(server_); }

  [[nodiscard]] std::vector<Job> jobs(const Names& names) const {
    if (jobs_.empty()) throw Error(ErrorKind::Usage, document_.path() + " has no jobs", "Add one under the key jobs.");
    std::vector<Job> jobs;
    for (const std::string& name : names.empty() ? names_of(jobs_) : names) {
      const Entry* job = find_entry(jobs_, name);
      if (job == nullptr) {
        throw Error(ErrorKind::Usage, fmt::format("{} has no job {}", document_.path(), without_credentials(name)),
                    fmt::format("Its jobs are {}.", fmt::join(names_of(jobs_), ", ")));
      }
      jobs.push_back(read_job(*job, true));
    }
    return jobs;
  }

  [[nodiscard]] bool has_job(const std::string& name) const { return find_entry(jobs_, name) != nullptr; }

  [[nodiscard]] std::optional<Address> connection(const std::string& name) const {
    const Entry* entry = find_entry(connections_, name);
    return entry == nullptr ? std::nullopt : std::optional(read_connection(*entry, true));
  }

 private:
  [[nodiscard]] ServiceSections sections(bool expand) const {
    return {document_, expand, [this, expand](const Entry& entry) { return read_place(entry, expand); }};
  }

  [[nodiscard]] std::vector<Entry> job_keys(const Entry& job) const {
    Names own = service_key_names("jobs");
    own.insert(own.end(), {"source", "target", "overrides"});
    return document_.keys(job, option_names(false, own));
  }

  // In each of these, without `expand`, what needs a variable is left out.
  [[nodiscard]] Address read_address(const Entry& entry, bool expand) const {
    const auto text = document_.text(entry, expand);
    Address address;
    std::error_code ignored;
    if (text && !text->empty() && std::filesystem::is_directory(document_.beside(*text), ignored)) {
      address = {.scheme = "file", .path = *text};
    } else if (text) {
      document_.at(entry, [&] { address = Address::parse(*text); }, did_you_mean(*text, names_of(connections_)));
    }
    if (address.scheme == "adapter" && find_entry(adapters_, address.path) == nullptr)
      document_.fail(entry, "there is no adapter " + address.path, "Add it under the key adapters.");
    if (address.scheme == "singer") address.parameters = {{"folder", document_.beside(".")}};
    if (address.is_path() && !address.scheme.empty()) address.path = document_.beside(address.path);
    return address;
  }

  [[nodiscard]] Address read_connection(const Entry& entry, bool expand) const {
    if (!entry.value.IsMap()) return read_address(entry, expand);
    const std::vector<Entry> keys = document_.keys(entry, {"address", "password", "ssh"});
    const Entry* place = find_entry(keys, "address");
    if (place == nullptr) document_.fail(entry, entry.name + " has no address");
    Address address = read_address(*place, expand);
    for (const Entry& key : keys) {
      if (key.name != "address")
        (key.name == "ssh" ? address.ssh : address.password) = document_.text(key, expand).value_or("");
    }
    return address;
  }

  [[nodiscard]] Address read_side(const Entry& job, const std::vector<Entry>& keys, const std::string& side,
                                  bool expand) const {
    const Entry* entry = find_entry(keys, side);
    if (entry == nullptr) document_.fail(job, fmt::format("job {} has no {}", job.name, side));
    return read_place(*entry, expand);
  }

  [[nodiscard]] Address read_place(const Entry& entry, bool expand) const {
    const Entry* named =
        entry.value.IsScalar() ? find_entry(connections_, document_.text(entry, expand).value_or("")) : nullptr;
    return read_connection(named == nullptr ? entry : *named, expand);
  }

  // `into` is SyncOptions or Settings.
  template <class Options>
  void read_option(const Entry& entry, Options& into, bool expand) const {
    const OptionSpec& spec = *find_option(entry.name);
    const auto set = [&](const Entry& at, const std::optional<std::string>& value, const std::string& prefix = "") {
      if (value) document_.at(at, [&] { spec.set(into, prefix + *value); });
    };
    if (spec.shape == OptionSpec::Shape::PerColumn) {
      for (const Entry& column : document_.entries(entry)) {
        const bool null_mask = spec.name == "mask" && column.value.IsNull();
        set(column, null_mask ? "null" : document_.text(column, expand), column.name + "=");
      }
    } else if (spec.shape == OptionSpec::Shape::Repeated) {
      for (const Entry& item : document_.items(entry)) set(item, document_.text(item, expand));
    } else if (spec.shape == OptionSpec::Shape::Names) {
      Names names;
      for (const Entry& item : document_.items(entry))
        names.push_back(document_.text(item, expand).value_or(std::to_string(names.size())));
      set(entry, fmt::to_string(fmt::join(names, ",")));
    } else if (const auto text = document_.text(entry, expand); spec.shape == OptionSpec::Shape::Path && text) {
      set(entry, text->empty() ? "" : document_.beside(*text));
    } else {
      set(entry, text);
    }
  }

  [[nodiscard]] Job read_job(const Entry& entry, bool expand) const {
    const std::vector<Entry> keys = job_keys(entry);
    Job job{.name = entry.name,
            .source = read_side(entry, keys, "source", expand),
            .target = read_side(entry, keys, "target", expand),
            .options = {.complete = true}};
    for (const Entry& option : defaults_) {
      // A job's own list of tables replaces the default one. Masks and the like add up.
      if (option.name != "table" || find_entry(keys, "table") == nullptr) read_option(option, job.options, expand);
    }
    for (const Entry& key : keys) {
      if (find_option(key.name) != nullptr) read_option(key, job.options, expand);
      if (key.name != "overrides") continue;
      for (const Entry& table : document_.entries(key)) {
        Settings& settings = job.options.by_table.emplace_back(table.name, Settings()).second;
        for (const Entry& option : document_.keys(table, option_names(true, {}))) read_option(option, settings, expand);
      }
    }
    if (!job.options.source_ssh.empty()) job.source.ssh = job.options.source_ssh;
    if (!job.options.target_ssh.empty()) job.target.ssh = job.options.target_ssh;
    return job;
  }

  YamlDocument document_;
  std::vector<Entry> connections_;
  std::vector<Entry> defaults_;
  std::vector<Entry> jobs_;
  std::vector<Entry> server_;
  std::vector<Entry> publishers_;
  std::vector<Entry> adapters_;
  std::vector<Entry> sites_;
};

JobFile::JobFile(const std::string& path) : reader_(std::make_unique<Reader>(path)) {}
JobFile::~JobFile() = default;

std::vector<Job> JobFile::jobs(const std::vector<std::string>& names) const { return reader_->jobs(names); }
bool JobFile::has_job(const std::string& name) const { return reader_->has_job(name); }
std::optional<Address> JobFile::connection(const std::string& name) const { return reader_->connection(name); }
AdapterConfig JobFile::adapter(const std::string& id) const { return reader_->adapter(id); }
std::optional<SiteConfig> JobFile::site(const std::string& name) const { return reader_->site(name); }
std::string JobFile::state_path() const { return reader_->state_path(); }
ServiceConfig JobFile::service() const { return reader_->service(true); }

}  // namespace syncline
