# find_package(rocprof-rs-sdk) gives the target rocprof-rs::sdk.
get_filename_component(_rocprof_rs_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET rocprof-rs::sdk)
  add_library(rocprof-rs::sdk SHARED IMPORTED)
  set_target_properties(rocprof-rs::sdk PROPERTIES
    IMPORTED_LOCATION "${_rocprof_rs_prefix}/lib/rocprof-rs/librocprofiler-sdk.so.1"
    IMPORTED_SONAME librocprofiler-sdk.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_rocprof_rs_prefix}/include/rocprof-rs")
endif()

unset(_rocprof_rs_prefix)
