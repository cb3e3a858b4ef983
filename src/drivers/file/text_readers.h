#pragma once

#include <string>

#include "config/options.h"
#include "drivers/file/text_chunks.h"

namespace syncline::file {

// Each gives the parser for one pass over one file.
TextChunks::Parse csv_parser(const std::string& name, const Spelling& spelling, char usual_delimiter);
TextChunks::Parse jsonl_parser();

}  // namespace syncline::file
