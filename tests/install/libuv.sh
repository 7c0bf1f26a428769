# shellcheck shell=bash
# Which libuv a build takes. The system's is there throughout, to be wrongly preferred.

# with_vendored_libuv FOLDER [OPTION...]
with_vendored_libuv() {
    get_sources
    build source/tests/systems/parent "$1" -G Ninja -DLIBUV="$tools/libuv" "${@:2}"
    quietly timeout 60 "$1/four_timers"
}

# expect_libuv FOLDER PROGRAM
expect_libuv() {
    expect_text "libuv.so.1 => $PWD/$1/libuv.so.1 " ldd "$2"
}

expect_static_libuv() {
    if ldd "$1" | grep libuv; then fail "$1 loads a libuv"; fi
}

check_libuv_of_the_parent() {
    with_vendored_libuv vendored -DBUILD_SHARED_LIBS=OFF -DTICKWHEEL_BUILD_PROGRAM=ON
    expect_static_libuv vendored/four_timers
    expect_static_libuv vendored/tickwheel/cli/tickwheel

    with_vendored_libuv vendored -DTICKWHEEL_LIBUV_TARGET=uv -DTICKWHEEL_BUILD_PROGRAM=OFF
    expect_libuv vendored/libuv vendored/four_timers

    with_vendored_libuv vendored -UTICKWHEEL_LIBUV_TARGET -DBUILD_SHARED_LIBS=ON
    expect_libuv vendored/libuv vendored/tickwheel/src/libtickwheel-uv.so
}

check_libuv_from_its_cmake_package() {
    with_vendored_libuv vendored
    quietly cmake --build vendored --target uv uv_a
    quietly cmake --install vendored/libuv --prefix "$PWD/own-libuv"
    rm -r own-libuv/lib/pkgconfig

    install_once packaged -DCMAKE_PREFIX_PATH="$PWD/own-libuv" -DCMAKE_BUILD_TYPE=Debug
    expect_libuv own-libuv/lib packaged-build/cli/tickwheel

    # The installed package chooses in the same way, and then needs no pkg-config.
    install_static
    build user/find_package find-packaged -DCMAKE_PREFIX_PATH="$PWD/static;$PWD/own-libuv" \
        -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
    run_users find-packaged
    expect_libuv own-libuv/lib find-packaged/use_manager
}

check_libuv_added_too_late() {
    local configure=(cmake -S user/late_libuv -B late -DTICKWHEEL="$PWD/source")
    expect_text 'Add libuv before tickwheel' "${configure[@]}"
    expect_refusal 'TICKWHEEL_LIBUV_TARGET is "uv_a"' "${configure[@]}" \
        -DTICKWHEEL_LIBUV_TARGET=uv_a
}

# The 486 is the processor without 64-bit atomic instructions that can be run here.
check_libatomic_where_it_is_needed() {
    CC=i686-linux-gnu-gcc CFLAGS=-march=i486 LDFLAGS=-static \
        with_vendored_libuv i486 -DTICKWHEEL_INSTALL=ON
    expect_text -latomic cat i486/tickwheel/pkgconfig/movable/tickwheel.pc

    install_shared
    if grep atomic shared/lib/pkgconfig/*.pc; then fail "this machine needs no libatomic"; fi
}
