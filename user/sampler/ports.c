// SPDX-License-Identifier: MIT
#include "ports.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *pci_file_path(char path[PATH_MAX], const char *sysroot, const char *id,
			  const char *file)
{
	if (snprintf(path, PATH_MAX, "%s/sys/bus/pci/devices/%s/%s", sysroot, id, file) >= PATH_MAX)
		path[0] = '\0';
	return path;
}

bool read_first_line(const char *path, char *line, size_t size)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);

	if (fd >= 0)
		close(fd);
	line[length < 0 ? 0 : length] = '\0';
	line[strcspn(line, "\r\n")] = '\0';
	return length >= 0;
}

static bool is_address(const char *name)
{
	size_t length = strlen(name);

	return length < PORT_ADDRESS_SIZE && strspn(name, "0123456789abcdef:.") == length &&
	       strchr(name, '.') && strchr(name, ':');
}

void ports_find(const char *sysroot, const char *id, struct port_path *path)
{
	char link[PATH_MAX], real[PATH_MAX], *rest;

	*path = (struct port_path){ 0 };
	if (!realpath(pci_file_path(link, sysroot, id, ""), real))
		return;
	*strrchr(real, '/') = '\0';
	for (char *name = strtok_r(real, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		if (!is_address(name)) {
			*path = (struct port_path){ 0 };
			if (!strncmp(name, "pci", 3) && strchr(name, ':'))
				snprintf(path->root, sizeof(path->root), "%s", name);
		} else if (path->count < MAX_PORTS) {
			snprintf(path->ports[path->count++], PORT_ADDRESS_SIZE, "%s", name);
		}
	}
}
