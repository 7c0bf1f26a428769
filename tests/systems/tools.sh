# shellcheck shell=bash
# Gets the compilers and the sources that are not among Debian's binary packages. All of it is kept
# in build/tools/ for the next run.

tools=$PWD/build/tools

# Unpacks Debian's sources of libuv and cmocka, with lists of its own: the machine's apt is left
# as it is. Two stages that run at once may both ask, so they take turns.
get_sources() {
    mkdir -p "$tools"
    {
        flock 9
        [[ -d $tools/libuv && -d $tools/cmocka ]] || unpack_sources
    } 9>"$tools/sources.lock"
}

unpack_sources() {
    local apt=$tools/apt
    local options=(-o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Acquire::Retries=3)
    rm -rf "$apt" "$tools/libuv" "$tools/cmocka"
    mkdir -p "$apt/lists/partial"
    # shellcheck disable=SC2016 # apt fills these fields in
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' \
        'Label: Debian' 'Component: main' 'Identifier: Packages' | sort -u >"$apt/sources.list"
    [[ -s $apt/sources.list ]] || fail "apt knows no Debian archive; run apt-get update"

    quietly apt-get "${options[@]}" update
    quietly env -C "$apt" apt-get "${options[@]}" source libuv1 cmocka
    mv "$apt"/libuv1-*/ "$tools/libuv"
    mv "$apt"/cmocka-*/ "$tools/cmocka"
    rm -rf "$apt"
}

# get_from_conda NAME PACKAGE installs in $tools/NAME. Without micromamba it says so and is false.
get_from_conda() {
    [[ -e $tools/$1/complete ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "SKIPPED: $1 comes from conda-forge, and micromamba is not installed"
        return 1
    fi
    rm -rf "${tools:?}/$1"
    quietly micromamba create --yes --prefix "$tools/$1" --override-channels -c conda-forge "$2"
    touch "$tools/$1/complete"
}
