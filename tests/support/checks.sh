# shellcheck shell=bash
# The assertions of the tests that are shell scripts.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Shows a command's output only if it fails, and leaves it in $output.
quietly() {
    output=$("$@" 2>&1) || fail "$* said: $output"
}

# expect_text TEXT COMMAND...
expect_text() {
    quietly "${@:2}"
    [[ $output == *"$1"* ]] || fail "${*:2} did not say \"$1\", but: $output"
}

# expect_refusal TEXT COMMAND...
expect_refusal() {
    if output=$("${@:2}" 2>&1); then fail "${*:2} succeeded"; fi
    [[ $output == *"$1"* ]] || fail "${*:2} did not say \"$1\", but: $output"
}

# expect_files_compile_alone COMPILER..., from the top of the source.
expect_files_compile_alone() {
    local object file
    object=$(mktemp --suffix=.o)
    for file in src/tickwheel.c src/tickwheel-uv.c; do
        quietly "$@" -std=c11 -Wall -Wextra -Wpedantic -Werror -Iinclude -c "$file" -o "$object"
    done
    rm "$object"
}
