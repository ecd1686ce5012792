# SPDX-License-Identifier: MIT
"""User space on other systems than the one that it is developed on."""

import re

import pytest

from support.roots import APT_INSTALL, CLONE, in_root

pytestmark = pytest.mark.timeout(3600)


def test_it_passes_on_debian_13():
    output = in_root("debian-13", f"""
        {CLONE}
        scripts/deps user test
        scripts/test unit cli
    """)
    assert re.search(r"\n\d{3,} passed, 0 failed, \d+ skipped\n", output)


def test_it_cross_compiles_for_arm64():
    output = in_root("debian-12", f"""
        dpkg --add-architecture arm64
        {CLONE}
        scripts/deps user
        make -s -j"$(nproc)" CFLAGS=-O0 build/bin/asimov
        libraries=$(awk '$1 == "user" {{ for (i = 2; i <= NF; i++) print $i }}' scripts/packages |
            grep -e -dev$ | grep -v -e onnx -e libomp | sed 's/$/:arm64/')
        {APT_INSTALL} gcc-aarch64-linux-gnu libc6-dev-arm64-cross pkgconf:arm64 qemu-user \\
            $libraries
        make -s -j"$(nproc)" user O=arm64 NATIVE=build CC=aarch64-linux-gnu-gcc \\
            PKG_CONFIG=aarch64-linux-gnu-pkg-config
        find arm64/bin arm64/lib arm64/libexec -type f ! -name '*.pc' -exec readelf -h {{}} + |
            grep Machine: | sort -u
        qemu-aarch64 arm64/bin/atrace summary --json tests/fuzz/data/chrome/pytorch.json
    """)
    assert re.findall(r"Machine: +(.*)", output) == ["AArch64"]
    assert '"operators"' in output


def test_the_rpm_spec_packages_every_file():
    """With Debian's rpmbuild, so the names of its dependencies are not checked."""
    output = in_root("debian-12", f"""
        {CLONE}
        scripts/deps user install
        {APT_INSTALL} rpm
        version=$(sed -n 's/^VERSION := //p' Makefile)
        git archive --prefix=asicmon-$version/ -o /tmp/asicmon-$version.tar.gz HEAD
        rpmbuild --quiet -bb --nodeps --define '_sourcedir /tmp' --define 'optflags -O0' \\
            --define '_unitdir /usr/lib/systemd/system' \\
            --define '_modprobedir /usr/lib/modprobe.d' \\
            --define '_udevrulesdir /usr/lib/udev/rules.d' scripts/package/asicmon.spec
        rpm -qlp ~/rpmbuild/RPMS/*/*.rpm
    """)
    assert "/usr/bin/asicmond\n" in output and "/dkms.conf\n" in output
