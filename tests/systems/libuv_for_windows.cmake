# Included in libuv's own build. Reading <windows.h> is most of the cost of each of its files, so
# they are compiled as one, except those whose private names clash.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(src/win/tcp.c src/win/tty.c src/win/udp.c
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
