# shellcheck shell=bash
# Each way in which a user can install the libraries.

check_pkg_config_shared() {
    install_shared
    use_with_pkg_config shared
    expect_text '[libtickwheel.so.1]' readelf -d use_queue
    expect_text '[libtickwheel-uv.so.1]' readelf -d use_manager
    run_program shared
}

check_pkg_config_static() {
    install_static
    use_with_pkg_config static --static
    if readelf -d use_queue use_manager | grep libtickwheel; then fail "linked dynamically"; fi
    run_program static
}

# The headers give these lines, so users' makefiles have them.
check_plain_link_lines() {
    install_shared
    install_static
    for kind in shared static; do
        local cc=(quietly cc "-I$kind/include" "-L$kind/lib")
        "${cc[@]}" -o use_queue user/use_queue.c -ltickwheel
        "${cc[@]}" -o use_polled user/use_polled.c -ltickwheel
        "${cc[@]}" -o use_manager user/use_manager.c -ltickwheel-uv -ltickwheel -luv
        LD_LIBRARY_PATH=$kind/lib run_users .
    done
}

# Whether a false race shows depends on the order in which the threads run, so one run is too few.
check_a_sanitized_program_sees_no_race() {
    install_shared
    quietly cc -fsanitize=thread -Ishared/include -o sanitized user/sanitized.c \
        -Lshared/lib -ltickwheel-uv -ltickwheel -luv
    for _ in {1..15}; do
        LD_LIBRARY_PATH=shared/lib quietly with_fixed_addresses ./sanitized
    done
}

check_destdir() {
    install_shared
    DESTDIR=$PWD/stage quietly cmake --install shared-build --prefix /opt/tickwheel
    if grep -rlF "$PWD/stage" stage; then fail "DESTDIR is in installed files"; fi

    mv stage/opt/tickwheel moved
    use_with_pkg_config moved
    run_program moved
}

# A -L for /usr/lib would come before the one for the user's own libuv, and hide that.
expect_no_system_folders() {
    PKG_CONFIG_PATH=$PWD/$1/usr/lib/pkgconfig expect_text -ltickwheel-uv \
        pkg-config --cflags --libs tickwheel-uv
    [[ $output != *-[IL]/* ]] || fail "pkg-config names a folder: $output"
}

check_install_in_usr() {
    install_shared
    DESTDIR=$PWD/root quietly cmake --install shared-build --prefix /usr
    expect_no_system_folders root
}

# A host may unload an addon while its loop still has to call the library's close callbacks.
check_the_adapter_is_never_unloaded() {
    install_shared
    expect_text NODELETE readelf -d shared/lib/libtickwheel-uv.so

    install_static
    build user/find_package find-static -DCMAKE_PREFIX_PATH="$PWD/static"
    expect_text NODELETE readelf -d find-static/libaddon.so
    PKG_CONFIG_PATH=static/lib/pkgconfig expect_text nodelete \
        pkg-config --static --libs tickwheel-uv
}

check_find_package() {
    install_shared
    install_static
    for kind in shared static; do
        build user/find_package "find-$kind" -DCMAKE_PREFIX_PATH="$PWD/$kind" -DCOMPONENTS=uv
        run_users "find-$kind"
    done
}

check_find_package_takes_only_the_minor_version_asked_for() {
    local configure=(cmake -S user/find_package -B find-version -DCMAKE_PREFIX_PATH="$PWD/shared")
    install_shared
    quietly "${configure[@]}" -DVERSION="${version%.*}"
    expect_refusal "version: $version" "${configure[@]}" -DVERSION=0.3
}

check_the_first_library_needs_no_libuv() {
    install_shared
    without_packages compile_with shared use_polled tickwheel
    without_packages build user/find_package find-first -DCMAKE_PREFIX_PATH="$PWD/shared"
    run_users_without_libuv find-first
    if ldd find-first/use_polled | grep libuv; then fail "a polled manager loads libuv"; fi

    without_packages expect_refusal 'No component "uv"' cmake find-first -DCOMPONENTS=uv
}

check_debian_package() {
    install_shared
    quietly cmake -E chdir shared-build cpack -G DEB
    for needed in 'libc6 (>=' 'libuv1 (>= 1.44)'; do
        expect_text "$needed" dpkg-deb --field shared-build/tickwheel_*.deb Depends
    done

    quietly lintian --allow-root --fail-on error shared-build/tickwheel_*.deb

    dpkg-deb --extract shared-build/tickwheel_*.deb unpacked
    expect_no_system_folders unpacked
    quietly source/tests/docs/links unpacked/usr/share/doc/tickwheel
    expect_text tw_timer_start man -M "$PWD/unpacked/usr/share/man" 3 tw_timer_start
    use_with_pkg_config unpacked/usr --define-variable=prefix="$PWD/unpacked/usr"
    run_program unpacked/usr
}

check_source_archive() {
    # The build folder is inside the source, as usual, and must stay out of the archive.
    cp -r source checkout
    quietly cmake -S checkout -B checkout/out -DBUILD_TESTING=OFF
    quietly cmake --build checkout/out --target package_source
    tar -xf checkout/out/tickwheel-*.tar.gz --one-top-level=archive --strip-components=1
    quietly diff -r source archive
}

check_without_libuv() {
    local message='building only libtickwheel'
    expect_text "$message" cmake -S source -B no-pkg-config -DBUILD_TESTING=OFF \
        -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
    without_packages expect_text "$message" cmake -S source -B bare-build -DBUILD_TESTING=OFF
    without_packages install_once bare
    without_packages compile_with bare use_queue tickwheel
    without_packages compile_with bare use_polled tickwheel
    LD_LIBRARY_PATH=bare/lib run_users_without_libuv .

    build user/find_package find-bare -DCMAKE_PREFIX_PATH="$PWD/bare"
    run_users_without_libuv find-bare
}

check_without_cmocka() {
    without_packages expect_refusal -DBUILD_TESTING=OFF cmake -S source -B tests-build
}
