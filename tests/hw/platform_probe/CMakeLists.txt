# test_platform.py copies this beside the example, whose CPU and bus it borrows.
cmake_minimum_required(VERSION 3.16)
project(platform_probe LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(hexlane REQUIRED)

add_executable(probe probe.cpp)
target_include_directories(probe PRIVATE ..)
target_link_libraries(probe PRIVATE hexlane::platform)
