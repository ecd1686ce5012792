; SPDX-License-Identifier: MIT
asimov(1) "asicmon"

# NAME

asimov - check, test and compile the specs of accelerators

# DESCRIPTION

A spec says where a device's numbers come from, and in which units. *asimov*
compiles it to a module that *asicmon*(1) and *asicmond*(8) load. Every command
but *check*, *new* and *capture* needs a C compiler.

# COMMANDS

@HELP@

# EXIT STATUS

0 for success, 1 for a mistake in a spec, a failed test or another failure, 2 for
wrong usage.

# ENVIRONMENT

*CC*
	The C compiler, if not *cc*.

# FILES

_/etc/asicmon/specs_
	This host's own compiled specs. The agent notices when they change.

_share/asicmon/specs_
	The sources of the shipped specs.

# EXAMPLES

```
asimov new 0000:03:00.0 > npu.asimov
asimov run npu.asimov
asimov build -o /etc/asicmon/specs npu.asimov
```

# SEE ALSO

*asicmon*(1), and _asimov.md_ and _tutorial.md_ in the manual in
_share/doc/asicmon_.
