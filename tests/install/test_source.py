# SPDX-License-Identifier: MIT
"""From a clone, in a minimal Debian 12, as the manual says."""

import re

import pytest

from support.roots import APT_INSTALL, CLONE, in_root

pytestmark = pytest.mark.timeout(5400)


def test_an_installation_works_without_its_checkout(top):
    output = in_root("debian-12", f"""
        top=$PWD
        headers=$(scripts/kernel-cache 6.1 headers)
        {CLONE}
        scripts/deps user install
        make -s -j"$(nproc)" install
        mkdir /tmp/work
        cp -r Makefile asimov kmod scripts user Documentation /tmp/work
        cd /tmp && rm -rf /tmp/asicmon

        card=/tmp/tree/sys/bus/pci/devices/0000:41:00.0
        mkdir -p $card
        printf 'DRIVER=acme\\nPCI_ID=1234:5678\\nPCI_SLOT_NAME=0000:41:00.0\\n' >$card/uevent
        echo 37 >$card/busy
        printf 'device acme:\\n  match driver == "acme"\\n' >acme.asimov
        printf '  gauge device_utilization = read("busy") as percent\\n' >>acme.asimov
        mkdir /etc/asicmon/specs
        asimov build -o /etc/asicmon/specs acme.asimov
        asicmon stat --sysroot tree | grep 'acme.*37.0%'

        atrace record --sample -o sum.atrace -- bash -c 'for ((i = 0; i < 300000; i++)); do :; done'
        atrace summary -n 0 sum.atrace | grep execute_command

        sed -n '/^```c$/,/^```$/p' /usr/local/share/doc/asicmon/Documentation/library.md |
            sed '1d; /^```$/,$d' >client.c
        cc -Wall -Werror client.c $(pkg-config --cflags --libs libasicmon) -o client
        asicmond --sysroot tree --run-dir run --listen 127.0.0.1:0 &
        for _ in $(seq 100); do ASICMON_RUN_DIR=run ./client | grep '37% busy' && break; sleep .1
        done
        kill $!

        {APT_INSTALL} libelf1 libssl3
        cp -r /usr/local/src/asicmon-* core
        cp -r "$top/tests/install/outside" .
        make -s -j"$(nproc)" -C "$headers" M=/tmp/core CONFIG_DEBUG_INFO_BTF_MODULES= \\
            CONFIG_ASICMON_SIM=n CONFIG_ASICMON_EDU=n modules
        make -s -C "$headers" M=/tmp/outside ASICMON=$(echo /usr/local/src/asicmon-*) \\
            KBUILD_EXTRA_SYMBOLS=/tmp/core/Module.symvers CONFIG_DEBUG_INFO_BTF_MODULES= modules
        ls outside/outside_driver.ko

        make -s -C /tmp/work uninstall
        echo "left: $(find /usr/local /etc/asicmon ! -type d ! -name man | sort | xargs)"
    """)
    assert "0000:41:00.0: 37% busy" in output
    assert "left: /etc/asicmon/asicmond.conf /etc/asicmon/specs/acme.so\n" in output


def test_the_readmes_commands_need_no_other_step():
    output = in_root("debian-12", f"""
        {CLONE}
        make demo
        make test
    """)
    assert "What the jobs measured themselves" in output
    assert re.search(r"\n\d{4,} passed, 0 failed, \d+ skipped\n", output)
