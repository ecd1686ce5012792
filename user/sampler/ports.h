/* SPDX-License-Identifier: MIT */
/* The PCIe ports above a device. Reading about them wakes nothing. */
#ifndef SAMPLER_PORTS_H
#define SAMPLER_PORTS_H

#include <limits.h>
#include <linux/asicmon.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_PORTS 9
#define PORT_ADDRESS_SIZE 17

/* From the root port down: after it, each switch adds an upstream and a downstream port. */
struct port_path {
	int count;
	char ports[MAX_PORTS][PORT_ADDRESS_SIZE];
	char root[24]; /* the host bridge, such as "pci0000:00" */
};

/* Empty for a device that is not on the PCI bus. @sysroot is "" for the live system. */
void ports_find(const char *sysroot, const char *id, struct port_path *path);
/* With an empty @file, the folder of the PCI function @id. */
const char *pci_file_path(char path[PATH_MAX], const char *sysroot, const char *id,
			  const char *file);
/* Reads up to the first newline. False, with @line empty, if it cannot. */
bool read_first_line(const char *path, char *line, size_t size);

#endif
