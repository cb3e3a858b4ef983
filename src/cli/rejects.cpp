#include <memory>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"
#include "data/text_form.h"
#include "state/table_record.h"

namespace syncline::cli {
namespace {

std::string time_text(const Reject& reject) {
  Buffer scratch;
  return std::string(text_form(Value::of_integer(reject.time), Kind::TimestampTz, scratch));
}

void print_reject(const Reject& reject) {
  constexpr size_t kLongest = 400;
  const std::string values =
      reject.values.size() <= kLongest ? reject.values : reject.values.substr(0, kLongest) + "...";
  fmt::print("{} {}  {}\n  {}\n  {}\n", printable(reject.table), printable(reject.key), time_text(reject),
             printable(reject.cause), printable(values));
}

// The list is printed as it is read, since it can be as long as a table.
int run(const Address& address, const Invocation& invocation) {
  const auto target = invocation.drivers.open_target(address, invocation.cancellation);
  check_format(target->store());
  if (target->store().format() == 0) {
    throw Error(ErrorKind::Usage, fmt::format("Syncline has not written to {}", address.display()),
                "Name the target of a sync.");
  }
  std::uint64_t count = 0;
  target->store().list_rejects([&](const Reject& reject) {
    if (!invocation.json) {
      print_reject(reject);
    } else {
      fmt::print(R"({}{{"table": {}, "key": {}, "values": {}, "cause": {}, "time": "{}"}})",
                 count == 0 ? "{\"rejects\": [\n" : ",\n", json_text(reject.table), reject.key, reject.values,
                 json_text(reject.cause), time_text(reject));
    }
    ++count;
  });
  if (invocation.json) {
    fmt::print("{}\n]}}\n", count == 0 ? "{\"rejects\": [" : "");
  } else {
    fmt::print("{}.{}\n", plural(count, "rejected row"), count == 0 ? "" : " Each is tried again at the next sync.");
  }
  return kExitDone;
}

}  // namespace

Command rejects_command() {
  const auto target = std::make_shared<Address>();
  return {.name = "rejects",
          .summary = "List the rows that did not fit in TARGET, and why.",
          .parameters = {{"TARGET", "", "The target of a sync", false,
                          [target](std::string_view text) { *target = Address::parse(text); }}},
          .run = [target](const Invocation& invocation) { return run(*target, invocation); }};
}

}  // namespace syncline::cli
