# zig carries these systems' headers and stubs of their C libraries. Unless told not to, it adds
# UBSan and debug information, which take most of a build's time.
cmake_path(SET zig NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../../build/tools/zig/bin/zig)
set(CMAKE_C_COMPILER ${zig} cc -target ${zig_target})
set(CMAKE_C_FLAGS_INIT "-fno-sanitize=undefined -g0")
