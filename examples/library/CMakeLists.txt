cmake_minimum_required(VERSION 3.25)
project(FileList LANGUAGES CXX)

if(NOT TARGET Syncline::Syncline)
  find_package(Syncline 0.2 REQUIRED)
endif()

add_executable(file_list file_list.cpp)
target_link_libraries(file_list PRIVATE Syncline::Syncline)
