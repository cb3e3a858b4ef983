# It also builds alone.
cmake_minimum_required(VERSION 3.25)
project(SampleAdapter LANGUAGES CXX)

find_package(CURL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)

add_executable(sample_adapter main.cpp adapter.cpp)
target_compile_features(sample_adapter PRIVATE cxx_std_20)
target_link_libraries(sample_adapter PRIVATE CURL::libcurl SQLite::SQLite3 nlohmann_json::nlohmann_json
  simdjson::simdjson)
