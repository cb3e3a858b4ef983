#pragma once

#include <span>
#include <string>

#include "cli/command.h"

// What packages install for a shell's user, made from the commands' declarations.
namespace syncline::cli {

std::string manual_page(std::span<const Command> commands);
std::string bash_completion(std::span<const Command> commands);
std::string zsh_completion(std::span<const Command> commands);
std::string fish_completion(std::span<const Command> commands);

}  // namespace syncline::cli
