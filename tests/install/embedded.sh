# shellcheck shell=bash
# Each way in which a user can build the sources as part of a project.

check_fetch_content() {
    cp -r source repository
    git -C repository init --quiet --initial-branch=main
    git -C repository add .
    git -C repository -c user.name=test -c user.email= commit --quiet --message=Snapshot

    # The first parent has chosen nothing, and the second the opposite of the defaults.
    build user/fetch_content fetch-plain -DURL="file://$PWD/repository"
    build user/fetch_content fetch-chosen -DURL="file://$PWD/repository" \
        -DBUILD_SHARED_LIBS=ON -DBUILD_TESTING=ON

    for parent in fetch-plain fetch-chosen; do
        run_users "$parent"
        quietly diff "$parent/before.txt" "$parent/after.txt"
        for folder in tests examples bench cli; do
            [[ ! -e $parent/_deps/tickwheel-build/$folder ]] || fail "$parent builds $folder"
        done
    done
    quietly ls fetch-plain/_deps/tickwheel-build/src/libtickwheel.a \
        fetch-chosen/_deps/tickwheel-build/src/libtickwheel.so
}

check_the_program_has_a_switch() {
    quietly cmake -S source -B switched -DBUILD_TESTING=OFF -DTICKWHEEL_BUILD_PROGRAM=OFF
    [[ ! -e switched/cli ]] || fail "the program is built although it is switched off"
}

check_meson_subproject() {
    mkdir -p user/meson/subprojects
    cp -r source user/meson/subprojects/tickwheel
    for kind in shared static; do
        quietly meson setup user/meson "meson-$kind" --default-library "$kind"
        quietly meson compile -C "meson-$kind"
        run_users "meson-$kind"
    done

    # A program that was linked with CMake's libraries can load Meson's.
    install_shared
    nm --dynamic --defined-only --just-symbols shared/lib/libtickwheel{,-uv}.so.1 >cmake.txt
    nm --dynamic --defined-only --just-symbols \
        meson-shared/subprojects/tickwheel/libtickwheel{,-uv}.so.1 >meson.txt
    quietly diff <(grep ^tw_ cmake.txt) <(grep ^tw_ meson.txt)
    expect_text NODELETE readelf -d meson-shared/subprojects/tickwheel/libtickwheel-uv.so
    expect_text NODELETE readelf -d meson-static/libaddon.so
}

check_meson_without_libuv() {
    without_packages quietly meson setup source meson-bare
    quietly meson compile -C meson-bare
    quietly ls meson-bare/libtickwheel.so
}

check_copy_in_a_makefile_project() {
    mkdir -p user/make/tickwheel
    cp -r source/{include,src} user/make/tickwheel
    quietly make -C user/make -j "$(nproc)"
    run_users user/make
}

check_sources_compile_as_one_unit() (
    cd source || exit
    expect_one_unit_compiles gcc
    expect_one_unit_compiles gcc -DTW_PORTABLE -DTW_SMALL_WHEEL
    # The user's own flags may have chosen a level of POSIX already.
    expect_one_unit_compiles clang -D_POSIX_C_SOURCE=200809L -DNDEBUG
)

check_each_source_compiles_alone() (
    cd source || exit
    for file in src/*.c src/*/*.c; do
        expect_c11 gcc -fsyntax-only "$file"
        expect_c11 gcc -fsyntax-only -DTW_PORTABLE "$file"
    done
)
