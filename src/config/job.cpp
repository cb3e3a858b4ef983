#include "config/job.h"

#include "base/error.h"

namespace syncline {

void Job::settle() {
  if (options.follow && (source.is_used_once() || target.is_stream()))
    throw Error(ErrorKind::Usage, "--follow cannot use a pipe, or the standard input or output", "Name a file.");
  if (!options.source_ssh.empty()) source.ssh = options.source_ssh;
  if (!options.target_ssh.empty()) target.ssh = options.target_ssh;
}

}  // namespace syncline
