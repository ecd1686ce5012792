/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/*
 * The metrics that mean the same on every device. The module, the Asimov
 * compiler and the library all expand these lists, so they cannot disagree.
 * Each entry is X(name, unit, flags, help).
 */
#ifndef ASICMON_STANDARD_METRICS_H
#define ASICMON_STANDARD_METRICS_H

#define ASICMON_DEVICE_METRICS(X) \
	X(device_utilization, "ratio", 0, "Share of time that the busiest part worked") \
	X(memory_used, "bytes", 0, "Device memory in use") \
	X(memory_total, "bytes", 0, "Device memory fitted") \
	X(temperature, "celsius", 0, "Temperature of the chip") \
	X(power, "watts", 0, "Power drawn") \
	X(power_limit, "watts", 0, "Power cap in force") \
	X(energy, "joules", ASICMON_METRIC_COUNTER, "Energy used") \
	X(core_clock, "hertz", 0, "Clock of the compute cores") \
	X(memory_clock, "hertz", 0, "Clock of device memory") \
	X(encoder_utilization, "ratio", 0, "Share of time that the video encoder worked") \
	X(decoder_utilization, "ratio", 0, "Share of time that the video decoder worked") \
	X(throttled, "boolean", 0, "1 while power or heat holds the clocks down") \
	X(ecc_corrected, "count", ASICMON_METRIC_COUNTER, "Memory errors corrected") \
	X(ecc_uncorrected, "count", ASICMON_METRIC_COUNTER, "Memory errors not corrected")

/* These come from the module, or without it from the pcie spec. */
#define ASICMON_PCIE_METRICS(X) \
	X(pcie_link_speed, "transfers_per_second", 0, "Speed of each lane") \
	X(pcie_link_width, "count", 0, "Lanes in use") \
	X(pcie_max_link_speed, "transfers_per_second", 0, "Best speed that both ends can do") \
	X(pcie_max_link_width, "count", 0, "Most lanes that both ends can do") \
	X(pcie_correctable_errors, "count", ASICMON_METRIC_COUNTER, "Correctable AER errors") \
	X(pcie_nonfatal_errors, "count", ASICMON_METRIC_COUNTER, "Non-fatal AER errors") \
	X(pcie_fatal_errors, "count", ASICMON_METRIC_COUNTER, "Fatal AER errors")

/* Each tile of a cooperating device has these, in the order of its states. */
#define ASICMON_TILE_METRICS(X) \
	X(idle_time, "seconds", ASICMON_METRIC_COUNTER, "Time idle") \
	X(exec_time, "seconds", ASICMON_METRIC_COUNTER, "Time executing") \
	X(program_load_time, "seconds", ASICMON_METRIC_COUNTER, "Time loading programs") \
	X(argument_load_time, "seconds", ASICMON_METRIC_COUNTER, "Time loading arguments") \
	X(checkpoint_time, "seconds", ASICMON_METRIC_COUNTER, "Time saving state") \
	X(quiesce_time, "seconds", ASICMON_METRIC_COUNTER, "Time coming to a stop") \
	X(utilization, "ratio", 0, "Share of the last second spent executing")

#endif
