# CMake sets this by itself only on a Mac, where it can ask for the system's version.
set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG -Wl,-rpath,)
