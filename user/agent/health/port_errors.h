/* SPDX-License-Identifier: MIT */
/* AER errors that the kernel books on the ports above the devices. */
#ifndef HEALTH_PORT_ERRORS_H
#define HEALTH_PORT_ERRORS_H

#include "ledger.h"
#include "sampler/ports.h"

#define AER_KINDS 3

struct aer_kind {
	const char *type, *file, *total;
};

extern const struct aer_kind aer_kinds[AER_KINDS];

struct port {
	char address[PORT_ADDRESS_SIZE];
	struct part blamed;
	int fds[AER_KINDS];
};

struct port_errors {
	struct port *ports;
	size_t count;
};

/* Forgets every port. */
void port_errors_clear(struct port_errors *errors);
/* @counted: the device's own metrics count AER errors, perhaps the nearest port's. */
void port_errors_add(struct port_errors *errors, const char *sysroot, struct member *member,
		     bool counted);
void port_errors_read(const struct port_errors *errors, struct ledger *ledger, bool undated);

#endif
