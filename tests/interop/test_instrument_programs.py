# SPDX-License-Identifier: MIT
"""Debian's own programs do real work with every eligible function instrumented."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest

from support.instrument import EVERY_FUNCTION, Recording, skip_unless_built
from support.traces import atrace

PYTHON = """
import collections, json, re, zlib
words = [f"w{n * n % 97}" for n in range(3000)]
text = json.dumps(collections.Counter(words), sort_keys=True)
try:
    int(text)
except ValueError:
    print(zlib.crc32(text.encode()), len(re.findall(r"w\\d5", text)), sorted(set(words))[:9])
"""
PERL = r"""
my %seen;
$seen{join "", sort split //, $_ * $_}++ for 1 .. 3000;
eval { die "caught\n" }; print $@;
print map { s/(\d)\1+/<$1>/gr . " $seen{$_}\n" } grep { $seen{$_} > 3 } sort keys %seen;
"""
SQL = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
    select i, i * i % 101 as k, printf('row %d', i) as s from n;
create index by_k on t(k);
select k, count(*), max(s), sum(sum(i)) over (order by k) from t where s like '%1%' group by k;
"""
# The same calls must be made in every run, and under valgrind.
STEADY = {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0", "PERL_PERTURB_KEYS": "0", "LC_ALL": "C"}


def cc1():
    return subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()


def commands(folder):
    return {
        "python3": ["/usr/bin/python3", "-S", "-B", "-c", PYTHON],
        "perl": ["/usr/bin/perl", "-e", PERL],
        "xz": ["sh", "-c", 'xz -T2 --block-size=40000 -c "$0" | tee "$0.xz" | xz -d | cksum; '
               'cksum < "$0.xz"', folder / "words"],
        "sqlite3": ["/usr/bin/sqlite3", "-init", "/dev/null", ":memory:", SQL],
        "cc1": [cc1(), "-quiet", "-O2", "-fpreprocessed", folder / "source.i", "-o", "-"],
    }


# The binaries that do each one's work, and a sample of their functions.
SUBJECTS = {
    "python3": (r"python3\.\d+", r"Py(Long|List|Tuple|Number|Sequence|Iter|Function|Type|Err)_\w+"),
    "perl": (r"perl|libperl.*", r"Perl_pp_\w+"),
    "xz": (r"xz|liblzma.*", r"lzma_\w+"),
    "sqlite3": (r"sqlite3|libsqlite3.*", r"sqlite3(Btree|Vdbe|Expr|Where)\w+"),
    "cc1": (r"cc1", r"(gimple|fold|build|emit|gen|expand|simplify)_\w+\(.*"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, top):
    skip_unless_built()
    made = tmp_path_factory.mktemp("programs")
    generator = random.Random(1)
    (made / "words").write_text(" ".join(f"w{generator.randrange(900)}" for _ in range(25000)))
    subprocess.run(["gcc", "-E", "-D_GNU_SOURCE", "-I", top / "user", "-o", made / "source.i",
                    top / "user/common/escape.c"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**STEADY, "XDG_CACHE_HOME": str(made / "cache")}.items():
            patch.setenv(name, value)
        yield made


@pytest.mark.parametrize("options", [[], ["--loops", "--include-module", "*"]],
                         ids=["functions", "loops and libc"])
@pytest.mark.parametrize("name", SUBJECTS)
def test_output_is_identical(folder, name, options):
    command = commands(folder)[name]
    expected = subprocess.check_output(command, text=True)
    recording = Recording(folder / "calls.atrace", *EVERY_FUNCTION, *options, "--profile", "flat",
                          "--", *command)
    assert recording.stdout == expected != ""
    assert "not instrumented" not in recording.stderr
    probes, = recording.summary["instrumentation"]
    print(name, probes)
    assert probes["calls"] > 100000
    assert recording.summary["dropped_events"] == 0
    # What is left is what exit(), longjmp and fork cut short.
    assert probes["estimated_ends"] + probes["unmatched_exits"] < 200


@pytest.mark.parametrize("name", SUBJECTS)
def test_nine_functions_in_ten_are_eligible(folder, name):
    program = shutil.which(name, path="/usr/bin") or cc1()
    listing = atrace("record", "--instrument", "--dry-run", "--", program).stdout
    found = re.findall(rf"^({SUBJECTS[name][0]}): (\d+) functions, (\d+) eligible", listing, re.M)
    print(found)
    assert found
    assert all(int(eligible) >= 0.9 * int(functions) for _, functions, eligible in found)


def callgrind_counts(command, output):
    subprocess.run(["valgrind", "--tool=callgrind", "--compress-strings=no", "--separate-recs=1",
                    f"--callgrind-out-file={output}", *command],
                   input=b"", check=True, capture_output=True)
    counts = Counter()
    for callee, calls in re.findall(r"^cfn=(.*)\ncalls=(\d+)", output.read_text(), re.M):
        counts[callee] += int(calls)
    return counts


@pytest.mark.parametrize("name", SUBJECTS)
def test_counts_agree_with_callgrind(folder, name):
    command = commands(folder)[name]
    if name == "xz":
        command = ["xz", "-T1", "-kf", folder / "words"]
    if name == "cc1":
        (folder / "small.i").write_text("int f(int n) { return n < 2 ? n : f(n - 1) + n * 3; }")
        command = [cc1(), "-quiet", "-O1", "-fpreprocessed", folder / "small.i", "-o", "-"]
    recording = Recording(folder / "calls.atrace", *EVERY_FUNCTION, "--profile", "flat", "--",
                          *command)
    theirs = callgrind_counts(command, folder / "callgrind.out")
    pairs = {function: (row["count"], theirs[function])
             for function, row in recording.functions.items()
             if re.fullmatch(SUBJECTS[name][1], function)}
    different = {function: pair for function, pair in pairs.items() if pair[0] != pair[1]}
    print(name, len(pairs), sum(pair[0] for pair in pairs.values()), json.dumps(different))
    assert len(pairs) >= 10
    # Some calls depend on addresses or on the environment, which each tool changes; and callgrind
    # takes a jump to a function's own start for a call.
    assert len(different) <= len(pairs) / 25
