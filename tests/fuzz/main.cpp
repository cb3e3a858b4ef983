// SYNCLINE_FUZZ names the parser. A line of seeds.txt is a parser's name and an input to start from.
#include <map>

#include "base/error.h"
#include "decoders.h"
#include "parsers.h"

namespace syncline::fuzz {
namespace {

using Feed = void (*)(std::string_view);

Feed chosen_parser() {
  const std::map<std::string_view, Feed> parsers = {{"address", feed_address},
                                                    {"setting", feed_setting},
                                                    {"value", feed_value},
                                                    {"binlog", [](std::string_view bytes) { feed_binlog(bytes); }},
                                                    {"pgoutput", [](std::string_view bytes) { feed_pgoutput(bytes); }},
                                                    {"csv", feed_csv},
                                                    {"jsonl", feed_jsonl},
                                                    {"kafka", feed_kafka},
                                                    {"adapter", feed_adapter},
                                                    {"site", feed_site},
                                                    {"checkpoint", feed_checkpoint}};
  const char* name = std::getenv("SYNCLINE_FUZZ");
  const auto found = parsers.find(name == nullptr ? "" : name);
  require(found != parsers.end(), "SYNCLINE_FUZZ names a parser");
  return found->second;
}

}  // namespace
}  // namespace syncline::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  static const auto feed = syncline::fuzz::chosen_parser();
  try {
    feed({reinterpret_cast<const char*>(data), size});
  } catch (const syncline::Error&) {  // NOLINT(bugprone-empty-catch): a refusal
  }
  return 0;
}
