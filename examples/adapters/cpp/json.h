#pragma once

#include <simdjson.h>

#include <nlohmann/json.hpp>

// What is read is many times quicker with simdjson, which cannot write. A number must fit 64 bits.
using Received = simdjson::dom::element;
using Json = nlohmann::json;

inline Json copy_of(Received value) { return Json::parse(simdjson::minify(value)); }
inline bool has(Received object, const char* member) { return object[member].error() == simdjson::SUCCESS; }
