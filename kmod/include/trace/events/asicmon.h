/* SPDX-License-Identifier: GPL-2.0-only */
/* eBPF programs take these events' arguments by position, so arguments are only ever appended. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM asicmon

#if !defined(_TRACE_ASICMON_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_ASICMON_H

#include <asicmon/provider.h>
#include <linux/tracepoint.h>

TRACE_EVENT(asicmon_window_map,
	TP_PROTO(const char *device, u32 tile, u64 lease),
	TP_ARGS(device, tile, lease),
	TP_STRUCT__entry(
		__array(char, device, ASICMON_ID_SIZE)
		__field(u64, lease)
		__field(u32, tile)
	),
	TP_fast_assign(
		strscpy_pad(__entry->device, device, sizeof(__entry->device));
		__entry->lease = lease;
		__entry->tile = tile;
	),
	TP_printk("%s/%u lease=%llu", __entry->device, __entry->tile, __entry->lease)
);

TRACE_EVENT(asicmon_job_submit,
	TP_PROTO(const char *device, u32 tile, u64 lease, u64 id),
	TP_ARGS(device, tile, lease, id),
	TP_STRUCT__entry(
		__array(char, device, ASICMON_ID_SIZE)
		__field(u64, lease)
		__field(u64, id)
		__field(u32, tile)
	),
	TP_fast_assign(
		strscpy_pad(__entry->device, device, sizeof(__entry->device));
		__entry->lease = lease;
		__entry->id = id;
		__entry->tile = tile;
	),
	TP_printk("%s/%u lease=%llu id=%llu", __entry->device, __entry->tile, __entry->lease,
		  __entry->id)
);

TRACE_EVENT(asicmon_job_done,
	TP_PROTO(const char *device, u32 tile, u64 lease, u64 id, const char *name, u64 start,
		 u64 end, u32 clock_hz, u32 flags),
	TP_ARGS(device, tile, lease, id, name, start, end, clock_hz, flags),
	TP_STRUCT__entry(
		__array(char, device, ASICMON_ID_SIZE)
		__array(char, name, ASICMON_JOB_NAME_SIZE)
		__field(u64, lease)
		__field(u64, id)
		__field(u64, start)
		__field(u64, end)
		__field(u32, tile)
		__field(u32, clock_hz)
		__field(u32, flags)
	),
	TP_fast_assign(
		strscpy_pad(__entry->device, device, sizeof(__entry->device));
		strscpy_pad(__entry->name, name, sizeof(__entry->name));
		__entry->lease = lease;
		__entry->id = id;
		__entry->start = start;
		__entry->end = end;
		__entry->tile = tile;
		__entry->clock_hz = clock_hz;
		__entry->flags = flags;
	),
	TP_printk("%s/%u lease=%llu id=%llu name=%s start=%llu end=%llu hz=%u flags=%#x",
		  __entry->device, __entry->tile, __entry->lease, __entry->id, __entry->name,
		  __entry->start, __entry->end, __entry->clock_hz, __entry->flags)
);

TRACE_EVENT(asicmon_clock,
	TP_PROTO(const char *device, u64 before_ns, u64 ticks, u64 after_ns, u32 clock_hz,
		 u32 clock_bits),
	TP_ARGS(device, before_ns, ticks, after_ns, clock_hz, clock_bits),
	TP_STRUCT__entry(
		__array(char, device, ASICMON_ID_SIZE)
		__field(u64, before_ns)
		__field(u64, ticks)
		__field(u64, after_ns)
		__field(u32, clock_hz)
		__field(u32, clock_bits)
	),
	TP_fast_assign(
		strscpy_pad(__entry->device, device, sizeof(__entry->device));
		__entry->before_ns = before_ns;
		__entry->ticks = ticks;
		__entry->after_ns = after_ns;
		__entry->clock_hz = clock_hz;
		__entry->clock_bits = clock_bits;
	),
	TP_printk("%s before=%llu ticks=%llu after=%llu hz=%u bits=%u", __entry->device,
		  __entry->before_ns, __entry->ticks, __entry->after_ns, __entry->clock_hz,
		  __entry->clock_bits)
);

#endif

#include <trace/define_trace.h>
