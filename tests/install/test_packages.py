# SPDX-License-Identifier: MIT
"""The Debian packages, on minimal systems."""

import subprocess

import pytest

from support.roots import APT_INSTALL, in_root

pytestmark = pytest.mark.timeout(5400)


@pytest.fixture(scope="module")
def packages(top, build):
    """`make deb` fails unless lintian is content."""
    subprocess.run(["env", "-u", "MAKEFLAGS", "make", "deb", f"O={build}"], cwd=top, check=True)
    return build / "deb"


def test_the_agent_needs_neither_dkms_nor_a_compiler(packages):
    output = in_root("debian-12", f"""
        apt-get -qq update
        apt-get -qq install {packages}/{{asicmon,lib*1}}_*.deb >/dev/null
        command -v cc gcc clang dkms && exit 1
        asicmon --version && asicmond --version && asimov --version && atrace --version
        asicmon stat --json
    """)
    assert '"devices"' in output


def test_the_packages_work_under_systemd(top, build, packages):
    root = build / "install-root"
    in_root("debian-12", f"rm -rf {root}")
    in_root("debian-12", f"""
        apt-get -qq update
        {APT_INSTALL} systemd systemd-sysv udev kmod dbus dkms pkgconf libc6-dev curl libelf1
        # What the packages depend on; the guest has no network.
        {APT_INSTALL} {packages}/{{asicmon,lib*1}}_*.deb
        dpkg --purge asicmon libasicmon1 libatrace1
        kernel=$(scripts/kernel-cache 6.1)
        tar -c -C "$kernel" lib usr/src usr/lib | tar -x --keep-directory-symlink -C /
        sed -i "s|$kernel||" /usr/src/linux-headers-*-amd64/Makefile
        depmod "$(ls /lib/modules)"
    """, keep=root)
    result = subprocess.run([top / "scripts/vm", "--kernel", "6.1", "--root", root,
                             "--timeout", "3600", "--", "tests/install/under-systemd", packages],
                            cwd=top, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0 and result.stdout.endswith("all steps passed\n"), result.stdout
