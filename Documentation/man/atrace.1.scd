; SPDX-License-Identifier: MIT
atrace(1) "asicmon"

# NAME

atrace - record, collect and analyse traces of accelerated programs

# DESCRIPTION

*atrace* says why a job is slow. It records a program, or collects traces from a
running job on many hosts. It analyses those, and the traces of PyTorch, ONNX
Runtime, JAX and rocprof, plain or compressed. Analysis needs no privilege,
agent or module.

Tables are for people and may change. Programs should use *--json* or *--csv*.

# COMMANDS

@HELP@

# EXIT STATUS

0 for success, 1 for failure, 2 for wrong usage. *atrace record* passes on its
program's status. *atrace collect* exits 3 for a partial collection, and
*atrace diff --fail-over* exits 1 for a slowdown.

# EXAMPLES

```
atrace record --sample -o run.atrace -- ./train
atrace summary run.atrace
atrace diff before.json.gz after.json.gz --fail-over 5%
```

# SEE ALSO

*asicmon*(1), *asicmond*(8), and the manual in _share/doc/asicmon_.
