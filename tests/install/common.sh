# shellcheck shell=bash
# What the install checks share. They run in a temporary folder, which holds a copy of the
# source in source/ and of the users' programs in user/.

version=0.4.0

# build SOURCE FOLDER [OPTION...]
build() {
    quietly cmake -S "$1" -B "$2" "${@:3}"
    quietly cmake --build "$2" --parallel "$(nproc)"
}

# install_once NAME [OPTION...] builds in NAME-build/ and installs in NAME/.
install_once() {
    [[ -d $1 ]] && return
    build source "$1-build" -DBUILD_TESTING=OFF "${@:2}"
    quietly cmake --install "$1-build" --prefix "$PWD/$1"
}

install_shared() {
    install_once shared
}

install_static() {
    install_once static -DBUILD_SHARED_LIBS=OFF
}

# As on a machine that has neither libuv nor cmocka.
without_packages() {
    PKG_CONFIG_LIBDIR=/nonexistent "$@"
}

# run_users_without_libuv FOLDER
run_users_without_libuv() {
    expect_text "queue $version" "$1/use_queue"
    expect_text "polled $version" "$1/use_polled"
}

# run_users FOLDER
run_users() {
    run_users_without_libuv "$1"
    expect_text "manager $version" "$1/use_manager"
}

# run_program PREFIX
run_program() {
    expect_text '"fired"' "$1/bin/tickwheel" load --timers 100 --delay 1ms --json
}

# compile_with PREFIX PROGRAM PKG_CONFIG_ARGUMENT...
compile_with() {
    local prefix=$1 program=$2 flags
    flags=$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs "${@:3}")
    # shellcheck disable=SC2086 # pkg-config prints several words
    quietly cc -Wall -Wextra -Werror -o "$program" "user/$program.c" $flags
}

# use_with_pkg_config PREFIX [PKG_CONFIG_OPTION...]
use_with_pkg_config() {
    compile_with "$1" use_queue "${@:2}" "tickwheel = $version"
    compile_with "$1" use_polled "${@:2}" "tickwheel = $version"
    compile_with "$1" use_manager "${@:2}" "tickwheel-uv = $version"
    LD_LIBRARY_PATH=$1/lib run_users .
}
