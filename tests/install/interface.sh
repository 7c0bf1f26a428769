# shellcheck shell=bash
# The headers, the libraries and the man pages that are installed agree with each other.

# The libraries may also export tw__ names to each other, but only under a private version.
exported_symbols() {
    nm --dynamic --defined-only --just-symbols shared/lib/libtickwheel{,-uv}.so |
        sed -E '/^TICKWHEEL_|^tw__.*@TICKWHEEL_.*PRIVATE|:$|^$/d; s/@.*//' | sort
}

declared_functions() {
    printf '#include "%s"\n' shared/include/tickwheel/*.h |
        gcc -x c -Ishared/include -fsyntax-only -aux-info prototypes.txt -
    sed -n 's|^/\* shared/.* extern [^(]*\b\(\w\+\) (.*|\1|p' prototypes.txt | sort
}

# man_section PAGE HEADING, as a reader sees it.
man_section() {
    MANWIDTH=80 LC_ALL=C man --no-hyphenation -M "$PWD/shared/share/man" "$1" |
        sed -n "/^$2\$/,/^[A-Z]/p"
}

check_headers_stand_alone() {
    install_shared
    quietly diff -r source/include shared/include
    for header in shared/include/tickwheel/*.h; do
        # C demands a declaration, which a header of macros does not have.
        quietly cc -x c -std=c11 -Wall -Wpedantic -Werror -Ishared/include -fsyntax-only \
            -include "$header" - <<<'extern int x;'
    done
    quietly c++ -x c++ -std=c++17 -Wall -Wpedantic -Werror -Ishared/include -fsyntax-only \
        shared/include/tickwheel/{*.h,tickwheel.hpp}
}

check_exports_are_what_the_headers_declare() {
    install_shared
    declared_functions >declared.txt
    exported_symbols >exported.txt
    quietly diff declared.txt exported.txt
    expect_text tw_timer_start cat exported.txt
    if grep -v '^tw_' exported.txt; then fail "those symbols lack the prefix"; fi
}

check_static_libraries_have_only_public_and_tw__names() {
    install_shared
    install_static
    nm --extern-only --defined-only static/lib/*.a | awk 'NF == 3 { print $3 }' >archived.txt
    expect_text tw_timer_start cat archived.txt
    grep -v '^tw__' archived.txt | sort | quietly diff <(declared_functions) -
}

check_man_finds_every_function() {
    install_shared
    for function in $(exported_symbols); do
        quietly man -M "$PWD/shared/share/man" --where 3 "$function"
    done
}

check_man_has_the_flags_of_the_program() {
    install_shared
    for command in load serve; do
        shared/bin/tickwheel "$command" --help | list_flags >help.txt
        man_section tickwheel.1 "${command^^}" | list_flags >manual.txt
        quietly diff help.txt manual.txt
    done
}

list_flags() {
    grep -oE -- '--[a-z-]+' | grep -vx -- --help | sort -u
}
