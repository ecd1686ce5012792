; SPDX-License-Identifier: MIT
asicmon(1) "asicmon"

# NAME

asicmon - watch and share the accelerators in this host

# DESCRIPTION

*asicmon* shows every vendor's accelerators under one set of metric names and
units. A value that cannot be read has a status and a reason, and is never 0.

Metrics need no privilege, agent or module. Health, history and accounting come
from *asicmond*(8). Leases and quotas need the kernel module *asicmon*. When
something is missing, *asicmon doctor* says why.

Tables are for people and may change. Programs should use *--json* or *--csv*.

# COMMANDS

@HELP@

# EXIT STATUS

0 for success, 1 for failure, 2 for wrong usage. *asicmon run* passes on its
job's status. *asicmon health* exits 0 for ok, 1 degraded, 2 failed, 3 unknown.

# ENVIRONMENT

*ASICMON_RUN_DIR*
	Where to find the agent, if not in _/run/asicmon_.

*NO_COLOR*
	If set, nothing is shown in colour.

# EXAMPLES

Watch the tiles once a second, and run a job on two of them:

```
asicmon stat --tiles -i 1
asicmon run --tiles 2 --wait -- ./train
```

# SEE ALSO

*asicmond*(8), *asimov*(1), *atrace*(1), and the manual in _share/doc/asicmon_.
