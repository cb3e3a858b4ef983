#include "library/syncline.h"

#include "library/custom_source.h"
#include "library/drivers.h"
#include "sync/follow.h"
#include "sync/run.h"
#include "sync/silence.h"

namespace syncline::api {
namespace {

std::string sentence_of(const Error& error) { return error.what() + (error.hint().empty() ? "" : ". " + error.hint()); }

Result result_of(const RunReport& report) {
  Result result;
  if (report.error) result.errors.push_back(sentence_of(*report.error));
  for (const TableReport& table : report.tables) {
    const Counts& counts = table.counts;
    result.tables.push_back({table.name.display(), counts.inserted, counts.updated, counts.deleted, counts.rejected});
    if (table.error) result.errors.push_back(table.name.display() + ": " + sentence_of(*table.error));
  }
  return result;
}

Result run(const Registry& drivers, const std::function<Address()>& source, const std::string& target,
           const Options& options, const std::stop_token& stop) {
  try {
    Job job{.source = source(), .target = Address::parse(target)};
    for (const auto& [name, value] : options) {
      const OptionSpec* spec = find_option(name);
      if (spec == nullptr) throw Error(ErrorKind::Usage, "unknown option " + name);
      spec->set(job.options, value);
    }
    job.settle();
    job.options.follow = job.options.follow && !job.options.dry_run;
    Cancellation cancellation;
    const std::stop_callback callback(stop, [&] { cancellation.request(); });
    Silence silence;
    const Environment environment{drivers, cancellation, silence};
    return result_of(job.options.follow ? follow_job(job, environment) : run_job(job, Purpose::Sync, environment));
  } catch (...) {
    return {.errors = {sentence_of(current_error())}};
  }
}

}  // namespace

Result sync(const std::string& source, const std::string& target, const Options& options, const std::stop_token& stop) {
  return run(built_in_drivers(), [&] { return Address::parse(source); }, target, options, stop);
}

Result sync(const Source& source, const std::string& target, const Options& options, const std::stop_token& stop) {
  Registry drivers = built_in_drivers();
  drivers.add("custom", driver_of(source));
  return run(drivers, [&] { return Address{.scheme = "custom", .path = source.name}; }, target, options, stop);
}

}  // namespace syncline::api
