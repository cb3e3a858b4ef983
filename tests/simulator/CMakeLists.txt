file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulator ${sources})
target_link_libraries(simulator PRIVATE syncline_publish syncline_drivers_sqlite)
