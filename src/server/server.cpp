#include "server/server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/file.h"
#include "server/api.h"
#include "server/assets.h"
#include "server/log.h"
#include "server/start_sync.h"

namespace syncline::server {
namespace {

ServiceConfig read_config(const JobFile& file, const std::string& listen) {
  ServiceConfig config = file.service();
  if (!listen.empty()) config.listen.set_address(listen);
  for (const ScheduledJob& job : config.jobs) {
    const Job* sync = std::get_if<Job>(&job.work);
    if (sync != nullptr && (sync->source.is_used_once() || sync->target.is_stream()))
      throw Error(ErrorKind::Usage, fmt::format("job {} uses a pipe, or the standard input or output", job.name),
                  "Name a file.");
  }
  return config;
}

// Two servers on one file would run each job twice.
File lock_for(const LocalStore& store) {
  File lock = File::open_to_append(store.path() + ".lock");
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0)
    throw Error(ErrorKind::Usage, "another server is using " + store.path(),
                "Stop it, or name another file under server, state.");
  return lock;
}

// A log is no place for it, so without a terminal it goes to a file.
void make_first_token(LocalStore& store) {
  store.transaction([&] {
    Tokens tokens(store);
    if (!store.setting("first token", "").empty()) return;
    store.set("first token", "", "made");
    if (std::ranges::any_of(tokens.list(),
                            [](const Token& token) { return token.scope == "admin" || token.name == "admin"; }))
      return;
    const std::string secret = tokens.add("admin", "admin");
    if (isatty(STDERR_FILENO) == 1) {
      fmt::print(stderr, "The administrator's token is shown only this once:\n\n  {}\n\n", secret);
      return;
    }
    const std::filesystem::path path = std::filesystem::path(store.path()).parent_path() / "admin-token";
    std::filesystem::remove(path);
    const mode_t usual = umask(077);
    const File file = File::create(path);
    umask(usual);
    file.write(secret + '\n');
    file.make_durable();
    log(fmt::format("the administrator's token is in {}; keep it elsewhere and delete that file", path.string()));
  });
}

void allow_all_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max<rlim_t>(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65'536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

class Server::Core {
 public:
  Core(Outside& outside, const Registry& drivers, std::string listen, std::string version)
      : outside_(outside),
        listen_(std::move(listen)),
        version_(std::move(version)),
        lock_(lock_for(outside.store())),
        config_(read_config(JobFile(outside.path()), listen_)),
        token_store_(outside.store().path()),
        visits_(drivers),
        site_ends_(drivers, outside.store()),
        scheduler_({drivers, outside.open_site(), config_.folder}, outside.store()),
        router_(handlers(), token_store_),
        http_(config_.listen.host, config_.listen.port) {
    if (!http_.is_on_loopback() && config_.listen.certificate.empty() && !config_.listen.is_behind_proxy) {
      throw Error(ErrorKind::Usage,
                  fmt::format("on {}, tokens and rows would travel in the clear", config_.listen.host),
                  "Under the key server, give a certificate and its private-key, or behind-proxy: true.");
    }
    if (!config_.listen.certificate.empty()) http_.use_certificate(config_.listen.certificate, config_.listen.key);
    make_first_token(outside.store());
    allow_all_files();
    apply(config_);
    http_.start([this](const HttpCall& call) { return router_.admit(call); });
    const std::string& host = config_.listen.host;
    log(fmt::format("listening on {}://{}:{}", config_.listen.certificate.empty() ? "http" : "https",
                    host.find(':') == std::string::npos ? host : "[" + host + "]", http_.port()));
  }

  // Runs may need the adapters and the sites' polls until they have ended.
  ~Core() {
    site_ends_.configure({});
    visits_.stop();
    scheduler_.stop();
    outside_.close();
  }
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  void reload() {
    std::string failure;
    try {
      const JobFile file(outside_.path());
      const ServiceConfig config = read_config(file, listen_);
      const auto fixed = [](const ListenConfig& listen) {
        return std::tuple(listen.host, listen.port, listen.certificate.empty(), listen.is_behind_proxy);
      };
      if (fixed(config.listen) != fixed(config_.listen) || file.state_path() != token_store_.path())
        throw Error(ErrorKind::Usage, "a change of where the server listens or keeps its state needs a restart");
      if (!config.listen.certificate.empty()) http_.use_certificate(config.listen.certificate, config.listen.key);
      apply(config);
    } catch (...) {
      failure = sentence_of(current_error());
    }
    log(failure.empty() ? "reloaded " + outside_.path() : "the job file was not reloaded: " + failure);
    const std::lock_guard lock(mutex_);
    file_failure_ = failure;
  }

  void tend() {
    for (adapter::Adapter* adapter : outside_.adapters()) adapter->keep_running();
  }

 private:
  void apply(const ServiceConfig& config) {
    outside_.serve(config,
                   [this](const std::string& id, bool waits) { return start_sync(scheduler_, visits_, id, waits); });
    site_ends_.configure(config.sites);
    scheduler_.configure(config.jobs);
  }

  Handlers handlers() {
    Handlers all;
    const Parts parts{scheduler_, outside_, site_ends_, visits_};
    for (const auto add : {add_job_handlers, add_publisher_handlers, add_link_handlers, add_metrics_handler})
      add(all, parts);
    all["getDashboard"].run = [](Request& /*request*/) { return dashboard_page(); };
    all["getHealth"].run = [](Request& /*request*/) { return HttpAnswer{200, "text/plain", "ok\n"}; };
    all["getOpenApi"].run = [](Request& /*request*/) {
      return HttpAnswer{200, "application/json", std::string(open_api())};
    };
    all["getServer"].run = [this](Request& request) {
      const std::lock_guard lock(mutex_);
      return json_answer({{"version", version_},
                          {"scope", request.token.scope},
                          {"job_file_error", file_failure_.empty() ? Json() : Json(file_failure_)}});
    };
    return all;
  }

  Outside& outside_;
  const std::string listen_;
  const std::string version_;
  const File lock_;
  const ServiceConfig config_;  // at the start
  std::mutex mutex_;
  std::string file_failure_;
  LocalStore token_store_;
  Visits visits_;
  SiteEnds site_ends_;
  Scheduler scheduler_;
  Router router_;
  HttpServer http_;
};

Server::Server(Outside& outside, const Registry& drivers, const std::string& listen, const std::string& version)
    : core_(std::make_unique<Core>(outside, drivers, listen, version)) {}

Server::~Server() = default;

void Server::reload() { core_->reload(); }
void Server::tend() { core_->tend(); }

}  // namespace syncline::server
