#include "cli/shell_help.h"

#include <fmt/format.h>

#include "base/strings.h"

namespace syncline::cli {
namespace {

constexpr auto kPageHead = R"(.TH SYNCLINE 1
.ad l
.SH NAME
syncline \- keep PostgreSQL, MySQL and SQLite databases in step
.SH SYNOPSIS
.B syncline
.IR COMMAND " [" ARGUMENTS "] [" \-\-json ]
.SH DESCRIPTION
The first run of
.B syncline sync
copies a source to a target. Every later run sends what changed. An interrupted run resumes. With
.BR \-\-json ,
the result is one JSON object. Progress and errors go to standard error.
.SH COMMANDS
)";

constexpr auto kPageFoot = R"(.SH EXIT STATUS
0 done; 1 failed; 2 wrong usage or settings; 3 done, but rejects or conflicts wait for a person; 4 differences were
found; 5 held by a guard or a service lock.
.SH SEE ALSO
The manual starts at
.IR /usr/share/doc/syncline/README.md .
)";

std::string as_roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    if (c == '\\' || c == '-') out += '\\';
    out += c == '\\' ? 'e' : c;
  }
  return out;
}

std::string flag_of(const Parameter& parameter) { return parameter.name.substr(0, parameter.name.find(',')); }
bool is_flag(const Parameter& parameter) { return parameter.name.starts_with('-'); }

// The words between the bars of a value such as soft|hard.
std::string choices_of(const Parameter& parameter) {
  const std::string first = parameter.value_name.substr(0, parameter.value_name.find(' '));
  const bool are_words = first.find('|') != std::string::npos && lowercase(first) == first;
  return are_words ? fmt::to_string(fmt::join(split(first, '|'), " ")) : "";
}

// Sets `words` from `command`, `position`, `previous` and `current`, in both bash and zsh. Empty stands for files.
std::string choosing_words(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    names += " " + command.name;
    std::string flags = "--help --json";
    for (const Parameter& parameter : command.parameters) {
      if (is_flag(parameter)) flags += " " + flag_of(parameter);
      if (const std::string choices = choices_of(parameter); !choices.empty()) {
        cases += fmt::format("    *:{0}:{1}:[!-]* | *:{0}:{1}:) choices='{2}' ;;\n", command.name,
                             is_flag(parameter) ? flag_of(parameter) : command.name, choices);
      }
    }
    cases += fmt::format("    *:{}:*:-*) choices='{}' ;;\n", command.name, flags);
  }
  return fmt::format(
      "  local choices=\n  case $position:$command:$previous:$current in\n"
      "    1:*) choices='--help --version{}' ;;\n{}  esac\n",
      names, cases);
}

}  // namespace

std::string manual_page(std::span<const Command> commands) {
  std::string page = kPageHead;
  for (const Command& command : commands) {
    page += fmt::format(".SS syncline {}\n{}\n", command.name, as_roff(command.summary));
    for (const Parameter& parameter : command.parameters) {
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", as_roff(is_flag(parameter) ? flag_of(parameter) : ""),
                          as_roff(parameter.value_name), as_roff(parameter.help));
    }
  }
  return page + kPageFoot;
}

std::string bash_completion(std::span<const Command> commands) {
  return "_syncline() {\n  local position=$COMP_CWORD command=${COMP_WORDS[1]} current=$2 previous=$3\n" +
         choosing_words(commands) +
         "  mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$current\")\n}\n"
         "complete -o default -F _syncline syncline\n";
}

std::string zsh_completion(std::span<const Command> commands) {
  return "#compdef syncline\n"
         "  local position=$((CURRENT - 1)) command=$words[2] current=$PREFIX previous=$words[CURRENT-1]\n" +
         choosing_words(commands) + "  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi\n";
}

std::string fish_completion(std::span<const Command> commands) {
  std::string lines;
  for (const Command& command : commands) {
    lines += fmt::format("complete -c syncline -n __fish_use_subcommand -f -a {}\n", command.name);
    const std::string start = fmt::format("complete -c syncline -n '__fish_seen_subcommand_from {}'", command.name);
    lines += start + " -l json -l help\n";
    for (const Parameter& parameter : command.parameters) {
      std::string line = is_flag(parameter) ? " -l " + flag_of(parameter).substr(2) : "";
      if (is_flag(parameter) && !parameter.value_name.empty()) line += " -r";
      if (const std::string choices = choices_of(parameter); !choices.empty()) line += " -a '" + choices + "'";
      if (!line.empty()) lines += start + line + "\n";
    }
  }
  return lines;
}

}  // namespace syncline::cli
