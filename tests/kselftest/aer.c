// SPDX-License-Identifier: GPL-2.0-only
/* Errors injected through aer_inject are counted as the PCI core counts them. */
#include <linux/pci_regs.h>

#include "lib/test.h"

#define GPU_BUS		6
#define GPU_AER		0x100
#define EDU0_PORT_BUS	2
#define STORM		40

/* What /dev/aer_inject takes. */
struct injection {
	uint8_t bus, device, function;
	uint32_t uncorrectable, correctable, header_log[4], domain;
};

FIXTURE(aer) {
	int injector;
	struct nl_sock *events;
};

FIXTURE_SETUP(aer)
{
	ASSERT_EQ(0, RUN("modprobe", "aer_inject"));
	self->injector = open("/dev/aer_inject", O_WRONLY);
	ASSERT_NE(0, adopt("pci", GPU));
	self->events = events_open();
}

FIXTURE_TEARDOWN(aer)
{
	close(self->injector);
	EXPECT_EQ(0, RUN("rmmod", "aer_inject"));
	pci_replug(GPU);
	pci_replug(EDU0);
}

static void inject(FIXTURE_DATA(aer) * self, struct injection injection)
{
	require(write(self->injector, &injection, sizeof(injection)) == sizeof(injection),
		"injecting an error");
}

static long counted_by_core(void)
{
	const char *total = strstr(read_text(PCI_DEVICES GPU "/aer_dev_correctable"), "TOTAL");

	return strtol(strchr(total, ' '), NULL, 10);
}

static uint32_t correctable_status(void)
{
	int config = open(PCI_DEVICES GPU "/config", O_RDONLY);
	uint32_t status;

	require(pread(config, &status, sizeof(status), GPU_AER + PCI_ERR_COR_STATUS) ==
		sizeof(status), "reading the AER status");
	close(config);
	return status;
}

TEST_F(aer, each_severity_has_its_count)
{
	struct object event;

	inject(self, (struct injection) { GPU_BUS, .uncorrectable = PCI_ERR_UNC_COMP_ABORT });
	event = events_next(self->events);
	EXPECT_EQ(ASICMON_CMD_PCIE_ERROR_NTF, event.command);
	EXPECT_STREQ(GPU, event.id);
	EXPECT_EQ(get_handle(GPU), NUMBER(event, HANDLE));
	EXPECT_EQ(1, NUMBER(event, PCIE_NONFATAL));
	EXPECT_EQ(0, NUMBER(event, PCIE_FATAL));

	inject(self, (struct injection) { GPU_BUS, .uncorrectable = PCI_ERR_UNC_MALF_TLP });
	event = events_next(self->events);
	EXPECT_EQ(1, NUMBER(event, PCIE_FATAL));
	EXPECT_EQ(0, NUMBER(event, PCIE_CORRECTABLE));
	EXPECT_EQ(1, get_value(GPU, NO_TILE, "pcie_nonfatal_errors"));
	EXPECT_EQ(1, get_value(GPU, NO_TILE, "pcie_fatal_errors"));
}

TEST_F(aer, a_conventional_device_has_its_ports_errors)
{
	inject(self, (struct injection) { EDU0_PORT_BUS, .correctable = PCI_ERR_COR_BAD_TLP });
	EXPECT_STREQ(EDU0, events_next(self->events).id);
	EXPECT_EQ(1, get_value(EDU0, NO_TILE, "pcie_correctable_errors"));
	EXPECT_EQ(0, get_value(EDU1, NO_TILE, "pcie_correctable_errors"));
}

TEST_F(aer, a_storm_is_merged_and_counted_exactly)
{
	int64_t start = now_ns(), events = 0;
	struct object event;

	for (int i = 1; i <= STORM; i++) {
		inject(self, (struct injection) { GPU_BUS, .correctable = PCI_ERR_COR_BAD_TLP });
		/* The core clears an error after counting it, and would clear the next too. */
		ASSERT_TRUE(EVENTUALLY(counted_by_core() == i && !correctable_status()))
			TH_LOG("of %d errors the core counted %ld, and left %#x", i,
			       counted_by_core(), correctable_status());
	}
	do {
		event = events_next(self->events);
		events++;
	} while (NUMBER(event, PCIE_CORRECTABLE) < STORM);

	EXPECT_LE(events, (now_ns() - start) / (100 * MS) + 1);
	EXPECT_EQ(STORM, get_value(GPU, NO_TILE, "pcie_correctable_errors"));
}

TEST_HARNESS_MAIN
