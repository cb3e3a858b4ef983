// The reference page and the job file's JSON Schema, both made from the options' declarations.
#include <fmt/format.h>
#include "base/error.h"
#include "base/strings.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/shell_help.h"
#include "config/options.h"
#include "config/service_sections.h"

namespace syncline::cli {
namespace {

using Shape = OptionSpec::Shape;

Json definition(const char* name) { return {{"$ref", std::string("#/definitions/") + name}}; }

Json map_of(const Json& values) { return {{"type", "object"}, {"additionalProperties", values}}; }

Json closed_object(const Json& properties) {
  return {{"type", "object"},
          {"properties", properties},
          {"patternProperties", {{"^(x-|<<$)", Json::object()}}},
          {"additionalProperties", false}};
}

Json or_empty(Json object) {
  object["type"] = {"object", "null"};
  return object;
}

Json option_schema(const OptionSpec& spec) {
  const Json value = definition("value");
  Json schema = {{"description", spec.help}};
  if (spec.shape == Shape::Switch) {
    schema["type"] = {"boolean", "string"};
  } else if (spec.shape == Shape::PerColumn) {
    schema.update(map_of({{"type", {"string", "number", "boolean", "null"}}}));
  } else if (spec.shape != Shape::One && spec.shape != Shape::Path) {
    schema["anyOf"] = {value, {{"type", "array"}, {"items", value}}};
  } else if (lowercase(spec.value_name) == spec.value_name) {
    schema["anyOf"] = {{{"enum", split(spec.value_name, '|')}}, {{"type", "string"}, {"pattern", "\\$\\{"}}};
  } else {
    schema["allOf"] = Json::array({value});
  }
  return schema;
}

Json section_schema(std::string_view section) {
  const Json value = definition("value");
  const Json list = {{"anyOf", {value, {{"type", "array"}, {"items", value}}}}};
  Json properties = Json::object();
  for (const ServiceKey& key : service_keys()) {
    if (std::ranges::count(split(key.sections, '|'), section) == 0) continue;
    Json& schema = properties[std::string(key.name)] = {{"description", key.help}};
    if (key.shape == ServiceKey::Shape::One) {
      schema["allOf"] = Json::array({key.name == "database" ? definition("connection") : value});
    } else {
      schema.update(key.shape == ServiceKey::Shape::List ? list : map_of(list));
    }
  }
  return properties;
}

Json job_file_schema() {
  Json of_table = Json::object();
  Json of_run = Json::object();
  for (const OptionSpec& spec : sync_options()) {
    of_run[std::string(spec.name)] = option_schema(spec);
    if (spec.set_for_table != nullptr) of_table[std::string(spec.name)] = option_schema(spec);
  }
  Json of_publisher = section_schema("publishers");
  for (const std::string& name : publisher_option_names()) of_publisher[name] = of_run.at(name);
  Json of_job = of_run;
  of_job.update(section_schema("jobs"));
  of_job.update({{"source", definition("connection")},
                 {"target", definition("connection")},
                 {"overrides", map_of(closed_object(of_table))}});
  Json job = closed_object(of_job);
  job["anyOf"] = {{{"required", {"source", "target"}}}, {{"required", {"<<"}}}};
  Json connection = closed_object(
      {{"address", {{"type", "string"}}}, {"password", definition("value")}, {"ssh", {{"type", "string"}}}});
  connection["required"] = {"address"};
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "syncline.yaml"}};
  schema.update(closed_object({{"connections", map_of(definition("connection"))},
                               {"defaults", closed_object(of_run)},
                               {"jobs", map_of(job)},
                               {"publishers", map_of(closed_object(of_publisher))},
                               {"adapters", map_of(or_empty(closed_object(section_schema("adapters"))))},
                               {"sites", map_of(or_empty(closed_object(section_schema("sites"))))},
                               {"server", closed_object(section_schema("server"))}}));
  schema["definitions"] = {{"value", {{"type", {"string", "number", "boolean"}}}},
                           {"connection", {{"anyOf", {{{"type", "string"}}, connection}}}}};
  return schema;
}

void print_page() {
  fmt::print(
      "# Options\n\nThis page is the output of `syncline reference`. Each option is a flag of `sync` and, without the "
      "hyphens in front, "
      "a key\nof a [job](job-file.md). A table remembers its own options until a run gives others; an empty value "
      "makes it "
      "forget.\n\n| Option | Of | Meaning |\n|---|---|---|\n");
  for (const OptionSpec& spec : sync_options()) {
    std::string usage = "--" + std::string(spec.name) + (spec.value_name.empty() ? "" : " ");
    for (const char c : spec.value_name) usage += c == '|' ? "\\|" : std::string(1, c);
    const bool repeatable = spec.shape == Shape::Repeated || spec.shape == Shape::PerColumn;
    fmt::print("| `{}` | {} | {}{} |\n", usage, spec.set_for_table != nullptr ? "table" : "run", spec.help,
               repeatable ? " Repeatable." : "");
  }
  fmt::print(
      "\n## Keys for the server\n\nSee [the server guide](server.md). A publisher also takes `{}`.\n\n| Key | Under | "
      "Meaning |\n|---|---|---|\n",
      fmt::join(publisher_option_names(), "`, `"));
  for (const ServiceKey& key : service_keys())
    fmt::print("| `{}` | {} | {} |\n", key.name, fmt::join(split(key.sections, '|'), ", "), key.help);
}

}  // namespace

Command reference_command() {
  const auto form = std::make_shared<decltype(&manual_page)>();
  const auto choose = [form](std::string_view word) {
    const std::map<std::string_view, decltype(&manual_page)> forms = {
        {"man", manual_page}, {"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
    if (!forms.contains(word)) throw Error(ErrorKind::Usage, "the form is man, bash, zsh or fish");
    *form = forms.at(word);
  };
  return {.name = "reference",
          .summary = "Print every option, or with --json the JSON Schema of syncline.yaml.",
          .parameters = {{"FORM", "man|bash|zsh|fish", "Print the man page, or a shell's completion.", false, choose}},
          .run = [form](const Invocation& invocation) {
            if (*form != nullptr) {
              fmt::print("{}", (*form)(invocation.commands));
            } else {
              invocation.json ? print_json(job_file_schema()) : print_page();
            }
            return kExitDone;
          }};
}

}  // namespace syncline::cli
