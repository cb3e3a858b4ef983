#include "adapter/adapter.h"

#include <fmt/core.h>

#include "adapter/child_session.h"
#include "adapter/helpers_api.h"
#include "base/strings.h"
#include "data/temporal.h"

namespace syncline::adapter {
namespace {

constexpr size_t kMostCallsAtOnce = 32;

}  // namespace

Adapter::Adapter(const AdapterConfig& config, LocalStore& store, StartSync start_sync)
    : parameters(config, store), id_(config.id), store_(store), start_sync_(std::move(start_sync)) {}

Adapter::~Adapter() { close(); }

std::shared_ptr<Session> Adapter::session() {
  const AdapterConfig config = parameters.config();
  std::shared_ptr<Session> former;  // it ends after the lock
  const std::lock_guard lock(mutex_);
  closing_.check();
  if (session_ && session_->failure().empty()) return session_;
  if (session_) last_failure_ = session_->failure();
  former = std::move(session_);
  quick_failures_ = former && since_start_.seconds() < 60 ? quick_failures_ + 1 : 0;
  since_start_ = {};
  needs_meta_ = true;
  Session::OnCall take = [this](const std::weak_ptr<Session>& from, Message call) { on_call(from, std::move(call)); };
  if (config.command.empty() && !start_sync_)
    throw Error(ErrorKind::Usage, "it has no command, so it dials in", "Run its job under syncline serve.");
  if (config.command.empty()) return session_ = std::make_shared<DialledSession>(std::move(take));
  return session_ = ChildSession::start({config.command, config.folder, {"SYNCLINE_ADAPTER_ID=" + id_}},
                                        std::move(take), [this](std::string line) {
                                          line = parameters.secrets().for_log(std::move(line));
                                          (void)std::fputs(fmt::format("adapter {}: {}\n", id_, line).c_str(), stderr);
                                          return line;
                                        });
}

void Adapter::on_call(const std::weak_ptr<Session>& from, Message call) {
  const bool has_started = helpers_.start(
      [this, from, call = std::move(call)] {
        std::string line = answer(call);
        if (const std::shared_ptr<Session> still = from.lock()) still->send(std::move(line));
      },
      kMostCallsAtOnce);
  if (!has_started) throw Error(ErrorKind::Usage, fmt::format("it has more than {} calls open", kMostCallsAtOnce));
}

std::string Adapter::answer(const Message& call) {
  try {
    closing_.check();
    return result_line(call.id, json_text(call_helper(*this, call.method,
                                                      parse_json(call.body.empty() ? "{}" : call.body), closing_)));
  } catch (const Json::exception&) {
    return error_line(call.id, Error(ErrorKind::Usage, "a parameter of " + call.method + " has the wrong type"));
  } catch (...) {
    return error_line(call.id, current_error());
  }
}

std::string Adapter::call(std::string_view method, std::string_view arguments, Cancellation& cancellation) {
  const AdapterConfig config = parameters.config();
  try {
    const std::shared_ptr<Session> present = session();
    const std::int64_t timeout = config.timeout_seconds + (config.command.empty() ? parameters.polling_seconds() : 0);
    Message reply = present->call(++last_call_, method, arguments, static_cast<double>(timeout), cancellation);
    if (reply.is_error) throw error_in(reply, fmt::format("{} failed: ", method));
    return std::move(reply.body);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Cancelled) throw;
    throw Error(error.kind(), fmt::format("adapter {}: {}", id_, parameters.secrets().for_log(error.what())),
                error.hint(), error.code());
  }
}

void Adapter::blame(std::string_view method) const {
  std::string cause;
  try {
    throw;
  } catch (const Json::exception& error) {
    cause = error.what();
    cause.erase(0, cause.find("] ") + 2);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Usage) throw;
    cause = error.what();
  }
  throw Error(
      ErrorKind::Failed,
      fmt::format("adapter {}: its answer to {} is wrong: {}", id_, method, parameters.secrets().for_log(cause)),
      "Test it with: syncline adapter check " + id_);
}

void Adapter::load_meta(Cancellation& cancellation) {
  try {
    ask("getParametersMeta", Json::object(), cancellation, [this](const Json& meta) { parameters.set_meta(meta); });
  } catch (const Error& error) {
    if (error.code() != kUnsupported) throw;
    parameters.set_meta(Json::array());
  }
  needs_meta_ = false;
}

// So that the dashboard has its form before the first sync, which may need the values.
void Adapter::load_meta_soon() {
  if (!needs_meta_.exchange(false)) return;
  helpers_.start([this] {
    try {
      load_meta(closing_);
    } catch (const Error&) {
      needs_meta_ = true;  // the next sync says why
    }
  });
}

std::vector<Structure> Adapter::structures(Cancellation& cancellation) {
  load_meta(cancellation);
  std::vector<Structure> all = ask("getStructures", Json::object(), cancellation, Structure::list);
  const std::lock_guard lock(mutex_);
  structure_names_.clear();
  std::ranges::transform(all, std::back_inserter(structure_names_), &Structure::name);
  return all;
}

void Adapter::check_structure(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  if (!structure_names_.empty() && std::ranges::count(structure_names_, name) == 0)
    throw Error(ErrorKind::Usage, "the last sync saw no structure " + name, did_you_mean(name, structure_names_));
}

std::int64_t Adapter::read_clock(Cancellation& cancellation) {
  const std::int64_t before = temporal::now();
  const std::int64_t clock = ask("getClock", Json::object(), cancellation, time_in);
  skew_ = clock - (before + temporal::now()) / 2;
  return clock;
}

std::shared_ptr<void> Adapter::begin_sync() {
  ++syncs_;
  return {this, [this](void* /*self*/) {
            const std::lock_guard lock(mutex_);
            auto* dialled = dynamic_cast<DialledSession*>(session_.get());
            if (--syncs_ == 0 && dialled != nullptr) dialled->dismiss();
          }};
}

std::string Adapter::exchange(const DialledSession::Request& request) {
  if (!parameters.config().command.empty()) throw Error(ErrorKind::Usage, "the job file gives this adapter a command");
  const auto dialled = [this] {
    std::shared_ptr<DialledSession> present = std::dynamic_pointer_cast<DialledSession>(session());
    if (!present) throw Error(ErrorKind::Usage, "the job file has changed");
    return present;
  };
  std::shared_ptr<DialledSession> present = dialled();
  if (!present->greet(request.name)) {
    present->fail("it started afresh in the middle of a call");
    (present = dialled())->greet(request.name);
  }
  if (syncs_ == 0) load_meta_soon();
  std::string lines = present->exchange(request);
  if (const std::string failure = present->failure(); !failure.empty()) throw Error(ErrorKind::Usage, failure);
  return lines;
}

void Adapter::keep_running() {
  if (parameters.config().command.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    if (session_ && (session_->failure().empty() || since_start_.seconds() < (1 << std::min(quick_failures_, 8))))
      return;
  }
  try {
    session();
    load_meta_soon();
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    last_failure_ = error.what();
  }
}

void Adapter::reconfigure(const AdapterConfig& config) {
  const AdapterConfig former = parameters.config();
  parameters.set_config(config);
  if (former.command != config.command) disconnect("the job file has changed");
}

void Adapter::disconnect(const std::string& cause) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Session> former = std::move(session_);
  lock.unlock();
  // A child that nobody is calling ends by itself, when its input closes.
  if (former && (former.use_count() > 1 || dynamic_cast<ChildSession*>(former.get()) == nullptr)) former->fail(cause);
}

void Adapter::close() {
  closing_.request();
  disconnect("Syncline is stopping");
  helpers_.wait();
}

Json Adapter::status() const {
  const bool dials = parameters.config().command.empty();
  const auto patience = static_cast<double>(parameters.polling_seconds() + 10);
  const std::lock_guard lock(mutex_);
  const std::string failure = session_ ? session_->failure() : "";
  const auto* dialled = dynamic_cast<const DialledSession*>(session_.get());
  const bool is_there =
      session_ && failure.empty() && (dialled == nullptr || dialled->seconds_away().value_or(patience) < patience);
  const std::string& cause = failure.empty() ? last_failure_ : failure;
  return {{"id", id_},
          {"transport", dials ? "http" : "process"},
          {"connected", is_there},
          {"syncing", syncs_ > 0},
          {"error", is_there || cause.empty() ? Json() : Json(cause)}};
}

std::string Adapter::start_sync(bool waits) const {
  return start_sync_ ? start_sync_(id_, waits) : "SYNC_RUN_ALREADY_RUNNING";
}

}  // namespace syncline::adapter
