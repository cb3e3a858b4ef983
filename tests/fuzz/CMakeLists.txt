# Without libFuzzer it is only compiled, which keeps it in step with the code.
if(SYNCLINE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_logs logs.cpp)
  target_link_options(fuzz_logs PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz_logs OBJECT logs.cpp)
endif()
target_link_libraries(fuzz_logs PRIVATE syncline_drivers_mysql syncline_drivers_postgres)
