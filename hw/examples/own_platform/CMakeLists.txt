cmake_minimum_required(VERSION 3.16)
project(own_platform LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17 CACHE STRING "17 or later")
find_package(hexlane 0.1 REQUIRED COMPONENTS platform)

add_executable(own_platform main.cpp)
target_link_libraries(own_platform PRIVATE hexlane::platform)
