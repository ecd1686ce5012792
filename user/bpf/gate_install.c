// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loads the gate, with no device behind it, attaches it and pins it. The agent
 * runs this once, so that libbpf and libelf are never in its own memory.
 */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <stdlib.h>

#include "bpf/gate.h"
#include "gate.skel.h"

int main(int argc, char **argv)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .pin_root_path = GATE_PIN_DIR);
	struct gate_bpf *gate;
	int cgroup;

	program_invocation_name = program_invocation_short_name;
	if (argc != 2)
		error(2, 0, "this is run by asicmond; see 'asicmon gate --help'");
	cgroup = open(argv[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (cgroup < 0)
		error(EXIT_FAILURE, errno, "cannot open %s", argv[1]);
	gate = gate_bpf__open_opts(&options);
	if (!gate || gate_bpf__load(gate)) {
		error(0, errno, "cannot load the program");
		return EXIT_FAILURE;
	}
	gate->links.asicmon_gate = bpf_program__attach_cgroup(gate->progs.asicmon_gate, cgroup);
	if (!gate->links.asicmon_gate)
		error(EXIT_FAILURE, errno, "cannot attach the program to %s", argv[1]);
	if (bpf_link__pin(gate->links.asicmon_gate, GATE_PIN_DIR "/" GATE_LINK))
		error(EXIT_FAILURE, errno, "cannot pin the program in " GATE_PIN_DIR);
	gate_bpf__destroy(gate);
	return EXIT_SUCCESS;
}
