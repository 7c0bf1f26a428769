# shellcheck shell=bash
# macOS and the BSDs: compiled and linked by zig. Nothing here can run the result, so the checks
# read what the system's loader would read.

zig_package=zig=0.15

# build_with_zig SYSTEM TARGET installs the libraries and the program in build/SYSTEM/prefix.
build_with_zig() {
    export ZIG_GLOBAL_CACHE_DIR=$tools/zig-cache ZIG_LOCAL_CACHE_DIR=$tools/zig-cache
    get_sources
    expect_one_unit_compiles "$tools/zig/bin/zig" cc -target "$2" -I"$tools/libuv/include"

    expect_text "leaving \`serve\` out" cmake -S tests/systems/parent -B "build/$1" -G Ninja \
        --toolchain "$toolchains/$1.cmake" -DLIBUV="$tools/libuv" \
        -DBUILD_SHARED_LIBS=ON -DTICKWHEEL_{BUILD_PROGRAM,INSTALL,STRICT}=ON
    quietly cmake --build "build/$1"
    quietly cmake --install "build/$1" --prefix "$PWD/build/$1/prefix"
}

check_macos() {
    get_from_conda zig "$zig_package" || return 0
    build_with_zig macos aarch64-macos

    local prefix=build/macos/prefix library
    expect_text arm64 file build/macos/four_timers
    expect_text 'path @loader_path/../lib ' llvm-objdump --macho -p $prefix/bin/tickwheel
    expect_text 'path @loader_path ' llvm-objdump --macho -p $prefix/lib/libtickwheel-uv.dylib
    for library in tickwheel tickwheel-uv; do
        expect_text "@rpath/lib$library.1.dylib" \
            llvm-objdump --macho --dylibs-used $prefix/bin/tickwheel
        # Every name there gains an underscore, and the linker's own have more.
        llvm-nm --extern-only --defined-only --just-symbol-name "$prefix/lib/lib$library.dylib" |
            sed '/^__/d; s/^_//' | expect_exports_of "$library"
    done
}

# test_bsd SYSTEM NAME
test_bsd() {
    get_from_conda zig "$zig_package" || return 0
    build_with_zig "$1" "x86_64-$1"

    local prefix=build/$1/prefix library
    expect_text "$2" file "build/$1/four_timers"
    expect_text "path: [\$ORIGIN/../lib]" readelf -d "$prefix/bin/tickwheel"
    expect_text "path: [\$ORIGIN]" readelf -d "$prefix/lib/libtickwheel-uv.so"
    expect_text NODELETE readelf -d "$prefix/lib/libtickwheel-uv.so"
    for library in tickwheel tickwheel-uv; do
        expect_text "[lib$library.so.1]" readelf -d "$prefix/bin/tickwheel"
        nm --dynamic --defined-only --just-symbols --without-symbol-versions \
            "$prefix/lib/lib$library.so" | expect_exports_of "$library"
    done
}

check_freebsd() {
    test_bsd freebsd FreeBSD
}

check_netbsd() {
    test_bsd netbsd NetBSD
}
