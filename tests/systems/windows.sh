# shellcheck shell=bash
# Windows: built by MinGW, and run by Wine.

start_wine() {
    local compilers_dlls
    compilers_dlls=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)")

    export WINEPREFIX=$tools/wine WINEDEBUG=-all
    export WINEPATH="$tools/windows/bin;$compilers_dlls;/usr/x86_64-w64-mingw32/lib"
    # Or Wine would offer to download .NET and a browser, add itself to the desktop's menus, and
    # keep a crashed test waiting in its debugger.
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='

    # Started by a test instead, Wine's services would hold its output open and ctest would wait.
    mkdir -p "$WINEPREFIX"
    trap 'wineserver --kill' EXIT
    wineserver --persistent &>"$tools/wine.log"
    timeout 300 wineboot &>>"$tools/wine.log" || fail "Wine did not start: $(<"$tools/wine.log")"
}

# build_for_windows FOLDER [CMAKE_OPTION...]
build_for_windows() {
    configure_for windows "$@"
    cmake --build "$1" -- --quiet
}

# install_and_use FOLDER [CMAKE_OPTION...] builds a user's project in FOLDER/user, and runs it.
install_and_use() {
    local prefix=$PWD/$1/prefix
    quietly cmake --install "$1" --prefix "$prefix"
    quietly cmake -S tests/install/find_package -B "$1/user" -G Ninja \
        --toolchain "$toolchains/windows.cmake" -Dtickwheel_DIR="$prefix/lib/cmake/tickwheel" \
        "${@:2}"
    quietly cmake --build "$1/user"

    local wine=(env WINEPATH="$prefix/bin;$WINEPATH" timeout 60 wine)
    expect_text queue "${wine[@]}" "$1/user/use_queue.exe"
    expect_text polled "${wine[@]}" "$1/user/use_polled.exe"
    expect_text manager "${wine[@]}" "$1/user/use_manager.exe"
    expect_text '"fired"' "${wine[@]}" "$prefix/bin/tickwheel.exe" load --timers 9 --delay 0 --json
}

test_windows_dlls() {
    build_for_windows build/windows
    ctest --test-dir build/windows -E "$compiler_tests" -j4 --output-on-failure --no-tests=error
    install_and_use build/windows

    local library
    for library in tickwheel tickwheel-uv; do
        x86_64-w64-mingw32-objdump -p "build/windows/bin/lib$library.dll" |
            sed -n '/Name Pointer\] Table/,/^$/s/^\t\[.*\] //p' | expect_exports_of "$library"
    done
}

test_windows_static_libraries() {
    local folder=build/windows-static libuv=-DTICKWHEEL_LIBUV_TARGET=uv_a
    build_for_windows $folder -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF $libuv
    install_and_use $folder $libuv

    expect_text 'DLL Name: KERNEL32' x86_64-w64-mingw32-objdump -p $folder/user/use_manager.exe
    if grep -E 'DLL Name: lib(tickwheel|uv)' <<<"$output"; then
        fail "a static build needs those DLLs"
    fi
}

check_windows() {
    install_for windows libuv -DBUILD_TESTING=OFF \
        -DCMAKE_PROJECT_libuv_INCLUDE="$PWD/tests/systems/libuv_for_windows.cmake"
    install_for windows cmocka -DWITH_EXAMPLES=OFF
    expect_one_unit_compiles x86_64-w64-mingw32-gcc-posix -I"$tools/windows/include"

    start_wine
    test_windows_dlls
    test_windows_static_libraries
}
