#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace syncline::cli {

// Sets the parameters of the command that the arguments name, and gives it. Gives null after printing help or the
// version. Throws ErrorKind::Usage.
const Command* parse_arguments(const std::vector<std::string>& arguments, std::span<const Command> commands,
                               const std::string& version);

}  // namespace syncline::cli
