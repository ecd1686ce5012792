// SPDX-License-Identifier: MIT
/*
 * Slurm has numbers of its own for cores: it counts through each socket in turn, and takes the
 * sockets in the order of their first CPUs. It wants a resource tied to whole sockets.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cli/slurm.h"
#include "sampler/ports.h"

#define MAX_CPUS 8192
#define MAX_SOCKETS 64

struct socket {
	long package, cores;
	bool near;
};

/* The number that the file opens with, or -1 for a CPU that is absent or offline. */
static long read_topology(const char *sysroot, long cpu, const char *file)
{
	char path[PATH_MAX], line[32];

	snprintf(path, sizeof(path), "%s/sys/devices/system/cpu/cpu%ld/topology/%s", sysroot, cpu,
		 file);
	return read_first_line(path, line, sizeof(line)) ? strtol(line, NULL, 10) : -1;
}

/* @list is such as "0-7,16-23". */
static bool list_has(const char *list, long cpu)
{
	for (char *end; *list; list = end + 1) {
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (end != list && cpu >= first && cpu <= last)
			return true;
		if (*end != ',')
			break;
	}
	return false;
}

static size_t find_sockets(const char *sysroot, const char *cpus, struct socket *sockets)
{
	size_t count = 0;

	for (long cpu = 0, absent = 0; cpu < MAX_CPUS && absent < 1024; cpu++) {
		long package = read_topology(sysroot, cpu, "physical_package_id");
		size_t i = 0;

		absent = package < 0 ? absent + 1 : 0;
		while (i < count && sockets[i].package != package)
			i++;
		if (package < 0 || i == MAX_SOCKETS)
			continue;
		if (i == count)
			sockets[count++] = (struct socket){ .package = package };
		sockets[i].cores += read_topology(sysroot, cpu, "thread_siblings_list") == cpu;
		sockets[i].near |= list_has(cpus, cpu);
	}
	return count;
}

void slurm_append_cores(struct text *out, const char *sysroot, const char *cpus)
{
	struct socket sockets[MAX_SOCKETS];
	size_t count = *cpus ? find_sockets(sysroot, cpus, sockets) : 0, near = 0;
	const char *opening = " Cores=";
	long first = 0;

	for (size_t i = 0; i < count; i++)
		near += sockets[i].near;
	for (size_t i = 0; near < count && i < count; first += sockets[i++].cores) {
		if (!sockets[i].near || !sockets[i].cores)
			continue;
		text_printf(out, "%s%ld-%ld", opening, first, first + sockets[i].cores - 1);
		opening = ",";
	}
}
