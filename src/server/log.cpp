#include "server/log.h"

#include <cstdio>

#include "data/temporal.h"
#include "report/words.h"

namespace syncline::server {

void log(const std::string& line) {
  (void)std::fputs((time_text(temporal::now()).substr(0, 19) + "Z " + printable(line) + '\n').c_str(), stderr);
}

std::string sentence_of(const Error& error) { return error.what() + (error.hint().empty() ? "" : ". " + error.hint()); }

}  // namespace syncline::server
