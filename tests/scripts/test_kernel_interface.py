# SPDX-License-Identifier: MIT
"""The uapi headers follow the netlink spec, and Kconfig's options select the modules."""

import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

MODULE_STUB = """
#include <linux/module.h>
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("stub");
"""


def cached(top, *what):
    return Path(subprocess.check_output([top / "scripts/kernel-cache", *what], text=True).strip())


@pytest.fixture(scope="module")
def spec(top):
    return yaml.safe_load((top / "Documentation/netlink/asicmon.yaml").read_text())


def constants(spec):
    def named(prefix, name):
        return f"ASICMON_{prefix}_{name}".upper().replace("-", "_")

    for definition in spec["definitions"]:
        prefix = definition["name"].removesuffix("-state")
        for index, entry in enumerate(definition["entries"], definition.get("value-start", 0)):
            yield named(prefix, entry), 1 << index if definition["type"] == "flags" else index
    for index, attribute in enumerate(spec["attribute-sets"][0]["attributes"], 1):
        yield named("A", attribute["name"]), index
        if attribute["name"] in ("id", "name"):
            yield named(attribute["name"], "SIZE"), attribute["checks"]["max-len"] + 1
    for index, operation in enumerate(spec["operations"]["list"], 1):
        yield named("CMD", operation["name"]), index


def test_the_spec_fits_the_kernels_schema(top, spec):
    schema = yaml.safe_load(cached(top, "ynl-schema").read_text())
    jsonschema.Draft7Validator(schema).validate(spec)


def test_the_headers_have_the_specs_numbers_and_no_others(top, spec):
    uapi = top / "kmod/include/uapi"
    expected = dict(constants(spec))
    checks = "".join(f'_Static_assert({name} == {value}, "{name}");\n'
                     for name, value in expected.items())
    subprocess.run(["cc", f"-I{uapi}", "-fsyntax-only", "-Wpadded", "-Werror", "-xc", "-"],
                   input="#include <linux/asicmon_netlink.h>\n" + checks, text=True, check=True)

    headers = "".join(path.read_text() for path in uapi.glob("linux/*.h"))
    declared = re.findall(r"\n\t(ASICMON_(?:A|CMD|STATUS|REASON|HEALTH|ACTIVITY|LEVEL|END)_\w+)",
                          headers)
    assert set(declared) - set(expected) == {"ASICMON_A_MAX", "ASICMON_CMD_MAX"}


def configure(top, headers, folder, wanted):
    """Runs the kernel's own kconfig, and returns our options as it settled them."""
    (folder / "Kconfig").write_text(
        'config MODULES\n\tdef_bool y\n\tmodules\n'
        + "".join(f"config {name}\n\tdef_bool y\n" for name in ("NET", "PCI", "MMU", "CGROUPS"))
        + f'source "{top}/Kconfig"\n')
    (folder / ".config").write_text("".join(f"CONFIG_{name}=m\n" for name in wanted))
    subprocess.run([headers / "scripts/kconfig/conf", "--olddefconfig", "Kconfig"], cwd=folder,
                   check=True)
    settled = dict(re.findall(r"^CONFIG_(\w+)=(.)$", (folder / ".config").read_text(), re.M))
    return [f"CONFIG_{name}={settled.get(name, 'n')}"
            for name in ("ASICMON", "ASICMON_SIM", "ASICMON_EDU")]


def build_modules(top, headers, folder, options):
    """The real Kbuild files with stubs for sources, which keeps this quick."""
    shutil.copytree(top / "kmod", folder)
    for source in folder.rglob("*.c"):
        source.write_text(MODULE_STUB if source.stem in ("main", "sim_device", "edu") else "")
    subprocess.run(["env", "-u", "MAKEFLAGS", "-u", "O", "make", "-s", "-C", headers, f"M={folder}",
                    "CONFIG_DEBUG_INFO_BTF_MODULES=", *options, "modules"], check=True)
    return {module.stem for module in folder.rglob("*.ko")}


@pytest.mark.parametrize("wanted, built", [
    (["ASICMON", "ASICMON_SIM"], {"asicmon", "asicmon_sim"}),
    (["ASICMON", "ASICMON_EDU"], {"asicmon", "asicmon_edu"}),
    (["ASICMON_SIM", "ASICMON_EDU"], set()),
])
def test_kconfig_selects_the_providers(top, tmp_path, wanted, built):
    headers = cached(top, "6.12", "headers")
    options = configure(top, headers, tmp_path, wanted)
    assert build_modules(top, headers, tmp_path / "kmod", options) == built
