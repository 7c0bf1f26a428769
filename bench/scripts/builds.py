"""Other builds of tickwheel, to measure by turns with this one."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from plan import RELEASES

ROOT = Path(__file__).resolve().parents[2]


def run(*command: object) -> str:
    """Returns what the command printed, or exits with its complaint."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        output = done.stdout + done.stderr
        raise SystemExit(f"`{' '.join(words)}` failed with status {done.returncode}\n{output}")
    return done.stdout


def build_from_history(name: str) -> Path:
    revision = f"{RELEASES.get(name, name)}^{{commit}}"
    commit = run("git", "-C", ROOT, "rev-parse", "--verify", revision).strip()
    source = ROOT / "build/history" / commit
    folder = source / "build"

    if not (folder / "cli/tickwheel").exists():
        print(f"building {name}", file=sys.stderr)
        source.mkdir(parents=True, exist_ok=True)
        run("git", "-C", ROOT, "archive", "--output", source / "source.tar", commit)
        run("tar", "-xf", source / "source.tar", "-C", source)
        run("cmake", "-S", source, "-B", folder, "-G", "Ninja", "-DBUILD_TESTING=OFF",
            "-DCMAKE_BUILD_TYPE=Release")
        run("cmake", "--build", folder, "--parallel", os.cpu_count(), "--target", "tickwheel-cli")
    return folder


@cache
def folder_of(name: str) -> Path:
    """`name` is a CMake build folder, a release or a commit."""
    folder = Path(name).resolve() if Path(name).is_dir() else build_from_history(name)

    # The linker would fall back on any libraries that are installed.
    for library in ("libtickwheel.so", "libtickwheel-uv.so"):
        if not (folder / "src" / library).exists():
            raise SystemExit(f"{folder} is no build of tickwheel: it lacks src/{library}")
    return folder


@cache
def benchmark_for(build: Path, own_build: Path) -> Path:
    """Returns today's benchmark program, linked to the libraries of `build`."""
    if build == own_build:
        return own_build / "bench/tickwheel-bench"

    program = own_build / "bench/against" / build.relative_to(build.anchor) / "tickwheel-bench"
    program.parent.mkdir(parents=True, exist_ok=True)
    inputs = (own_build / "bench/link-inputs.txt").read_text("utf-8").splitlines()

    # A function that those libraries lack is left to the loader, which fails only if it is called.
    run(os.environ.get("CXX", "c++"), "-o", program, *inputs, f"-L{build / 'src'}",
        "-ltickwheel-uv", "-ltickwheel", *run("pkg-config", "--libs", "libuv").split(), "-pthread",
        f"-Wl,-rpath,{build / 'src'}", "-Wl,--unresolved-symbols=ignore-all",
        "-Wl,--export-dynamic,-z,lazy")
    return program
