// SPDX-License-Identifier: MIT
#include "port_errors.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "errors.h"
#include "roster.h"

const struct aer_kind aer_kinds[AER_KINDS] = {
	{ "pcie_correctable", "aer_dev_correctable", "TOTAL_ERR_COR" },
	{ "pcie_nonfatal", "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL" },
	{ "pcie_fatal", "aer_dev_fatal", "TOTAL_ERR_FATAL" },
};

void port_errors_clear(struct port_errors *errors)
{
	for (size_t i = 0; i < errors->count; i++) {
		for (int kind = 0; kind < AER_KINDS; kind++) {
			if (errors->ports[i].fds[kind] >= 0)
				close(errors->ports[i].fds[kind]);
		}
	}
	free(errors->ports);
	*errors = (struct port_errors){ 0 };
}

static bool has_aer(const char *sysroot, const char *id)
{
	char path[PATH_MAX];

	return !access(pci_file_path(path, sysroot, id, aer_kinds[0].file), F_OK);
}

static void add_port(struct port_errors *errors, const char *sysroot, const char *address,
		     const struct part *blamed)
{
	struct port *port = reallocarray(errors->ports, errors->count + 1, sizeof(*port));
	char path[PATH_MAX];

	if (!port)
		return;
	errors->ports = port;
	port += errors->count++;
	COPY_TEXT(port->address, address);
	port->blamed = *blamed;
	for (int kind = 0; kind < AER_KINDS; kind++)
		port->fds[kind] = open(pci_file_path(path, sysroot, address, aer_kinds[kind].file),
				       O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static struct port *find_port(const struct port_errors *errors, const char *address)
{
	for (size_t i = 0; i < errors->count; i++) {
		if (!strcmp(errors->ports[i].address, address))
			return &errors->ports[i];
	}
	return NULL;
}

static void note_ports(struct member *member, const struct port_path *path)
{
	size_t used = 0;

	member->ports[0] = '\0';
	for (int i = 0; i < path->count; i++)
		used += snprintf(member->ports + used, PORTS_SIZE - used, "%s%s", i ? " " : "",
				 path->ports[i]);
}

/*
 * A port that leads to one device is part of that device's link. One that leads to
 * several is a switch's upstream port, or the port at the other end of that link.
 */
void port_errors_add(struct port_errors *errors, const char *sysroot, struct member *member,
		     bool counted)
{
	struct part link = part_at(PART_LINK, member_id(member));
	bool skip_nearest = counted && !has_aer(sysroot, link.id);
	struct port_path path;

	ports_find(sysroot, link.id, &path);
	note_ports(member, &path);
	for (int i = path.count - 1; i >= 0 && !member->parent[0]; i--) {
		const char *address = path.ports[i];
		struct port *shared = find_port(errors, address);

		if (shared)
			shared->blamed =
				part_at(PART_SWITCH, path.ports[MIN(i | 1, path.count - 1)]);
		else if (!has_aer(sysroot, address))
			continue;
		else if (skip_nearest)
			skip_nearest = false;
		else
			add_port(errors, sysroot, address, &link);
	}
}

static int64_t read_total(int fd, const char *label)
{
	char text[1024];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	const char *total;

	text[length < 0 ? 0 : length] = '\0';
	total = strstr(text, label);
	return total ? strtoll(total + strlen(label), NULL, 10) : -1;
}

void port_errors_read(const struct port_errors *errors, struct ledger *ledger, bool undated)
{
	for (const struct port *port = errors->ports; port < errors->ports + errors->count;
	     port++) {
		/* The cursor is not the blamed part's, which changes as devices come and go. */
		struct part place = part_at(PART_SWITCH, port->address);
		char detail[DETAIL_SIZE];
		struct report report = { &port->blamed, .detail = detail, .undated = undated };

		snprintf(detail, sizeof(detail), "AER on the port %s", port->address);
		for (int kind = 0; kind < AER_KINDS; kind++) {
			struct counter counter = {
				.part = &place,
				.value = read_total(port->fds[kind], aer_kinds[kind].total),
			};

			report.type = aer_kinds[kind].type;
			errors_counter(ledger, &report, &counter);
		}
	}
}
