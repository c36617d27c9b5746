# cmake -B build -D CMAKE_PREFIX_PATH=<where the tarball is unpacked> && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(kernel_times C)

find_package(rocprof-rs-sdk REQUIRED)

add_library(kernel_times MODULE kernel_times.c)
target_link_libraries(kernel_times PRIVATE rocprof-rs::sdk)
