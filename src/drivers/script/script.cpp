#include "drivers/script/script.h"

#include <fmt/core.h>

#include <future>
#include <regex>
#include <thread>

#include "base/error.h"
#include "drivers/script/services.h"

namespace syncline::script {
namespace {

using Json = nlohmann::json;
using namespace std::chrono_literals;

constexpr double kCallsPerRun = 120;

std::string read_source(const std::string& path) {
  std::string source = records::read_text(File::open(path), path, "");
  try {
    records::check_utf8(source, path, 1);
  } catch (const Error& error) {
    throw Error(ErrorKind::Failed, error.what(), "Save it as UTF-8.");
  }
  if (source.find('\0') != std::string::npos) throw Error(ErrorKind::Failed, path + " has a NUL character");
  return source;
}

// The engine keeps no place for a thrown value that is no Error. Gives 0 unless only one statement can have thrown it.
long line_of_throw(const std::string& source, std::string_view message) {
  static const std::regex statement(R"(\bthrow\b[\s(]{0,80}(new\s{1,9}\w{0,40}Error\b|["'`]([^"'`\\$\n]{0,200}))?)");
  std::vector<long> by_text;
  std::vector<long> others;
  long line = 1;
  auto counted = source.begin();
  for (std::sregex_iterator match(source.begin(), source.end(), statement); match != std::sregex_iterator(); ++match) {
    line += std::count(std::exchange(counted, (*match)[0].first), (*match)[0].first, '\n');
    if ((*match)[2].matched && message.starts_with(match->str(2))) by_text.push_back(line);
    if (!(*match)[1].matched) others.push_back(line);
  }
  const std::vector<long>& lines = by_text.empty() ? others : by_text;
  return lines.size() == 1 ? lines[0] : 0;
}

}  // namespace

// What the script's thread shares, and may keep for ever.
struct Script::Core {
  Core(const std::string& name, const std::vector<std::string>& secrets, JobHost host)
      : services(name, secrets), job_host(std::move(host)) {}

  std::string serve(std::string_view service, std::string_view first, std::string_view second) {
    const std::lock_guard lock(mutex);
    if (is_abandoned) throw Error(ErrorKind::Cancelled, "stopped");
    if (service == "settle") {
      outcome = Json::parse(first);
      return "";
    }
    try {
      if (std::optional<std::string> answer = job_host(service, first, second)) return std::move(*answer);
    } catch (...) {
      if (!failure) failure = std::current_exception();
      throw;
    }
    const Stopwatch watch;
    is_waiting = true;
    const std::shared_ptr<void> at_end(nullptr, [&](void* /*none*/) {
      waited_seconds = waited_seconds + watch.seconds();
      is_waiting = false;
    });
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is set before any script runs
    return services.call(service, Json::parse(first), *halt);
  }

  std::mutex mutex;  // over all but the atomics and the context, while the thread runs
  Services services;
  JobHost job_host;
  std::optional<Cancellation> halt;  // of the call in hand
  std::atomic<bool> is_waiting = false;
  std::atomic<double> waited_seconds = 0;
  bool is_abandoned = false;
  std::optional<Json> outcome;
  std::exception_ptr failure;
  Context context{[this](auto service, auto first, auto second) { return serve(service, first, second); }};
};

Script::Script(const std::string& path, const SyncOptions& options, const std::string& state,
               Cancellation& cancellation, JobHost job_host)
    : path_(path),
      source_(read_source(path)),
      call_seconds_(static_cast<double>(options.script_seconds)),
      cancellation_(cancellation) {
  const Json secrets = options.secret_values();
  const std::filesystem::path file = path;
  core_ = std::make_shared<Core>(file.filename(), std::vector<std::string>(secrets.begin(), secrets.end()),
                                 std::move(job_host));
  call("prepare",
       Json{{"state", state}, {"params", options.parameters}, {"secrets", secrets}, {"table", file.stem()}}.dump());
  if (const auto thrown =
          run("it", false, [source = source_, path](Context& context) { return context.evaluate(source, path); }))
    fail(*thrown);
}

void Script::check_total_time() const {
  if (age_.seconds() < kCallsPerRun * call_seconds_) return;
  throw Error(ErrorKind::Failed,
              fmt::format("{}: it has not ended after {} seconds", path_, kCallsPerRun * call_seconds_),
              "read must end with an empty result. If it needs more time, raise --script-timeout.");
}

const Secrets& Script::secrets() const { return core_->services.secrets(); }

std::optional<Context::Thrown> Script::run(const std::string& what, bool closes,
                                           std::function<std::optional<Context::Thrown>(Context&)> work) {
  Core& core = *core_;
  if (core.is_abandoned) throw Error(ErrorKind::Failed, path_ + ": it is still in an endless loop");
  core.halt.emplace();
  core.outcome.reset();
  core.waited_seconds = 0;
  const bool was_stopped = core.context.stops.exchange(false);
  std::packaged_task task([kept = core_, was_stopped, work = std::move(work)] {
    // A stop inside a promise's job stays pending, and ends the next thing that runs.
    if (was_stopped) kept->context.evaluate("(() => 0)()", "");
    return work(kept->context);
  });
  auto result = task.get_future();
  std::thread thread(std::move(task));
  const Stopwatch watch;
  const auto is_over = [&] {
    return (!closes && cancellation_.requested()) || watch.seconds() > kCallsPerRun * call_seconds_ ||
           (!core.is_waiting && watch.seconds() - core.waited_seconds > call_seconds_);
  };
  bool is_late = false;
  while (!is_late && result.wait_for(20ms) != std::future_status::ready) is_late = is_over();
  if (is_late) {
    core.context.stops = true;
    core.halt->request();
  }
  if (result.wait_for(2s) == std::future_status::ready) {
    thread.join();
  } else {
    const std::lock_guard lock(core.mutex);
    core.is_abandoned = true;
    thread.detach();
  }
  if (is_late) {
    if (!closes) cancellation_.check();
    throw Error(ErrorKind::Failed,
                fmt::format("{}: {} did not end within the time limit of {} seconds", path_, what, call_seconds_),
                "Look for an endless loop, or raise --script-timeout.");
  }
  if (core.failure) std::rethrow_exception(std::exchange(core.failure, nullptr));
  return result.get();
}

Json Script::call(const std::string& name, const std::string& argument, bool closes) {
  if (const auto thrown =
          run(name, closes, [name, argument](Context& context) { return context.enter(name, argument); }))
    fail(*thrown);
  const std::optional<Json>& outcome = core_->outcome;
  if (!outcome)
    throw Error(ErrorKind::Failed, fmt::format("{}: {} waits for a promise that is never settled", path_, name));
  if (const auto lost = core_->context.take_unhandled(); lost && !outcome->contains("message")) fail(*lost);
  if (outcome->contains("message")) fail({outcome->at("message"), outcome->at("stack")});
  return outcome->value("value", Json());
}

void Script::fail(const Context::Thrown& thrown) const {
  const size_t frame = thrown.stack.find("@" + path_ + ":");
  long line =
      frame == std::string::npos ? thrown.line : std::strtol(&thrown.stack[frame + path_.size() + 2], nullptr, 10);
  if (line <= 0 && thrown.stack.empty()) line = line_of_throw(source_, thrown.message);
  std::string hint;
  std::smatch word;
  if (thrown.message.starts_with("SyntaxError") &&
      std::regex_search(thrown.message, word, std::regex("(?:keyword|reserved word) '(\\w+)'"))) {
    hint = fmt::format("{0} is a reserved word. If it names a variable here, rename that everywhere, such as to {0}_.",
                       word.str(1));
  }
  throw Error(ErrorKind::Failed,
              secrets().taken_out_of(
                  fmt::format("{}{}: {}", path_, line > 0 ? fmt::format(", line {}", line) : "", thrown.message)),
              hint);
}

}  // namespace syncline::script
