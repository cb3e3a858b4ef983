find_package(GTest REQUIRED)
find_path(RAPIDCHECK_INCLUDE rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
target_compile_options(unit_tests PRIVATE -O0)
target_include_directories(unit_tests SYSTEM PRIVATE ${RAPIDCHECK_INCLUDE})
target_link_libraries(unit_tests PRIVATE syncline_sync syncline_drivers_mysql syncline_drivers_postgres
                                         GTest::gtest_main ${RAPIDCHECK_LIBRARY})
