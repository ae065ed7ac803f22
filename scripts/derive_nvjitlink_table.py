"""Derives the nvJitLink table from the real headers: python -m scripts.derive_nvjitlink_table

The helper header is made from that table, cccl_fix/rewrite/nvjitlink_table.json. A wrapper is any
function whose body calls a name that ends in `_MAJOR_MINOR`. To add a release:

1. Add its wheel to `RELEASES`.
2. Run this script. It stops if a wrapper has gone, or has changed its signature within a major
   version.
3. For a new major version, add a branch to cccl_fix/rewrite/nvjitlink_helper.h.in and
   to `helper_header`, and the runtime's wheel to `RUNTIMES` in the test.
4. Run `pytest tests/rewrite/test_nvjitlink_helper.py`.
"""

import msgspec

from cccl_fix.extract.clang.inline_wrappers import find_wrappers
from cccl_fix.rewrite.nvjitlink import TABLE_PATH, Binding, Table
from tests.toolchain import wheels

# The wheel of each minor version, oldest first. There is none for 12.7.
RELEASES = {
    (12, 0): "nvidia-nvjitlink-cu12==12.0.140",
    (12, 1): "nvidia-nvjitlink-cu12==12.1.105",
    (12, 2): "nvidia-nvjitlink-cu12==12.2.140",
    (12, 3): "nvidia-nvjitlink-cu12==12.3.101",
    (12, 4): "nvidia-nvjitlink-cu12==12.4.127",
    (12, 5): "nvidia-nvjitlink-cu12==12.5.82",
    (12, 6): "nvidia-nvjitlink-cu12==12.6.85",
    (12, 8): "nvidia-nvjitlink-cu12==12.8.93",
    (12, 9): "nvidia-nvjitlink-cu12==12.9.86",
    (13, 0): "nvidia-nvjitlink==13.0.88",
    (13, 1): "nvidia-nvjitlink==13.1.115",
    (13, 2): "nvidia-nvjitlink==13.2.86",
    (13, 3): "nvidia-nvjitlink==13.3.33",
    (13, 4): "nvidia-nvjitlink==13.4.92",
    (13, 5): "nvidia-nvjitlink==13.5.79",
}


def real_headers() -> dict[tuple[int, int], bytes]:
    return {
        release: next(wheels(wheel).rglob("nvJitLink.h")).read_bytes()
        for release, wheel in RELEASES.items()
    }


def derive(headers: dict[tuple[int, int], bytes]) -> Table:
    """Refuses what one binding per major version cannot express."""
    majors: dict[int, dict[str, Binding]] = {}
    for (major, minor), header in sorted(headers.items()):
        bindings = majors.setdefault(major, {})
        wrappers = {wrapper.function.name: wrapper for wrapper in find_wrappers(header)}
        if not wrappers or bindings.keys() - wrappers.keys():
            raise SystemExit(f"{major}.{minor}: wrappers are missing, or have changed their shape")
        for name, wrapper in wrappers.items():
            suffix = f"_{major}_{minor}"
            if wrapper.target is None or not wrapper.target.name.endswith(suffix):
                raise SystemExit(f"{major}.{minor}: {name} calls no declared {suffix} function")
            stable_name = f"{wrapper.target.name.removesuffix(suffix)}_{major}_0"
            target = msgspec.structs.replace(wrapper.target, name=stable_name)
            first = bindings.setdefault(name, Binding(minor, wrapper.function, target))
            if (first.wrapper, first.target) != (wrapper.function, target):
                raise SystemExit(f"{major}.{minor}: {name} has changed its signature")
    return {major: list(bindings.values()) for major, bindings in majors.items()}


def encode(table: Table) -> bytes:
    """JSON with one binding on each line, so that a new release is a small diff."""
    majors = (
        b'"%d": [\n%s\n]' % (major, b",\n".join(map(msgspec.json.encode, bindings)))
        for major, bindings in table.items()
    )
    return b"{\n%s\n}\n" % b",\n".join(majors)


if __name__ == "__main__":
    TABLE_PATH.write_bytes(encode(derive(real_headers())))
