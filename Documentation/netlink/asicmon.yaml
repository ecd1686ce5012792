# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)

name: asicmon
protocol: genetlink
uapi-header: linux/asicmon_netlink.h

doc: |
  The accelerators of a host, their tiles, their latest metrics and their leases.
  Any user may ask, in any network namespace. No request reads hardware.

definitions:
  -
    name: status
    type: enum
    header: linux/asicmon.h
    value-start: 1
    entries: [ ok, stale, unsupported, asleep, denied, error, gone ]
  -
    name: reason
    type: enum
    header: linux/asicmon.h
    entries:
      - none
      - not-sampled
      - too-old
      - publisher-exited
      - not-offered
      - suspended
      - permission
      - restricted
      - read-failed
      - bad-format
      - timed-out
      - crashed
      - division-by-zero
      - out-of-range
      - needs-two-samples
      - not-responding
      - removed
      - paused
  -
    name: health
    type: enum
    header: linux/asicmon.h
    entries: [ unknown, ok, degraded, failed ]
  -
    name: device
    type: flags
    header: linux/asicmon.h
    entries: [ cooperating, failed, withdrawn, unverified, gated ]
  -
    name: metric
    type: flags
    header: linux/asicmon.h
    entries: [ counter, restricted ]
  -
    name: activity
    type: enum
    doc: What a tile is doing.
    entries: [ idle, exec, program-load, argument-load, checkpoint, quiesce ]
  -
    name: tile-state
    type: enum
    header: linux/asicmon.h
    value-start: 1
    entries: [ free, leased, scrubbing, faulted, withdrawn, blocked ]
  -
    name: level
    type: enum
    header: linux/asicmon_lease.h
    value-start: 1
    entries: [ advisory, gated, revocable ]
  -
    name: lease-state
    type: enum
    header: linux/asicmon_lease.h
    value-start: 1
    entries: [ waiting, pending, active, draining, ended ]
  -
    name: end
    type: enum
    header: linux/asicmon_lease.h
    entries: [ none, released, revoked, fault, removed ]
  -
    name: lease
    type: flags
    header: linux/asicmon_lease.h
    entries: [ devices, maintenance, force, for-user, hidden ]

attribute-sets:
  -
    name: asicmon
    attributes:
      -
        name: pad
        type: pad
      -
        name: handle
        type: u64
        doc: Names one attachment of a device, and is never reused within an epoch.
      -
        name: id
        type: string
        doc: Where the device is today, such as its PCI address.
        checks:
          max-len: 63
      -
        name: epoch
        type: u64
        doc: Random for each load of the module. Qualifies handles and event numbers.
      -
        name: event-number
        type: u64
        doc: |
          Events count from 1 with no gaps, so a gap means that some were lost.
          In a reply, the last event sent before the reply was made, or 0.
      -
        name: device-flags
        type: u32
        enum: device
      -
        name: health
        type: u32
        enum: health
      -
        name: numa-node
        type: s32
        doc: Absent if unknown.
      -
        name: pci-vendor
        type: u16
        doc: Absent off the PCI bus, like pci-device and pci-class.
      -
        name: pci-device
        type: u16
      -
        name: pci-class
        type: u32
      -
        name: bus
        type: string
        doc: Absent for a software device.
      -
        name: driver
        type: string
        doc: Absent while unbound.
      -
        name: uuid
        type: string
        doc: The vendor's UUID or serial. Absent if there is none.
      -
        name: parent
        type: string
        doc: The id of the device that this one is a part of, if any.
      -
        name: pcie-switch
        type: string
        doc: The address of the upstream port of the switch above, if any.
      -
        name: tile-count
        type: u32
      -
        name: agent-generation
        type: u32
        doc: Changes with each new agent section, and is 0 before the first.
      -
        name: tile
        type: u32
        doc: A tile's index, from 0. Absent for a metric of the whole device.
      -
        name: activity
        type: u32
        enum: activity
        doc: As last reported by the driver. Absent unless the device is cooperating.
      -
        name: name
        type: string
        doc: A metric's name.
        checks:
          max-len: 47
      -
        name: unit
        type: string
      -
        name: metric-flags
        type: u32
        enum: metric
      -
        name: exponent
        type: s32
        doc: The quantity is value * 10^exponent.
      -
        name: value
        type: s64
        doc: Present only while the status is ok.
      -
        name: status
        type: u32
        enum: status
      -
        name: reason
        type: u32
        enum: reason
      -
        name: age-ns
        type: u64
        doc: Time since the metric was sampled. Absent if it never was.
      -
        name: pcie-correctable
        type: u64
        doc: Errors since the device was added, like pcie-nonfatal and pcie-fatal.
      -
        name: pcie-nonfatal
        type: u64
      -
        name: pcie-fatal
        type: u64
      -
        name: free-tiles
        type: u32
        doc: Tiles that are free now. A change in this sends no device event.
      -
        name: level
        type: u32
        enum: level
        doc: Of a lease, or of one that the device would give. Absent while a lease waits.
      -
        name: tile-state
        type: u32
        enum: tile-state
      -
        name: lease-id
        type: u64
        doc: Never reused within an epoch. Absent for a tile that has no holder.
      -
        name: lease-state
        type: u32
        enum: lease-state
      -
        name: lease-flags
        type: u32
        enum: lease
      -
        name: end
        type: u32
        enum: end
        doc: Why a lease is over. Absent until it is.
      -
        name: count
        type: u32
        doc: The tiles or devices that a lease asked for.
      -
        name: uid
        type: u32
        doc: A lease's owner, in the user namespace of the socket.
      -
        name: pid
        type: u32
        doc: The process that asked for a lease, in the caller's pid namespace.
      -
        name: cgroup-id
        type: u64
      -
        name: cgroup
        type: string
        doc: The owner's cgroup, from the root of the hierarchy.
      -
        name: job
        type: string
        doc: A lease's label, if it has one.
      -
        name: duration-ns
        type: u64
        doc: How long a lease has been active.
      -
        name: held-ns
        type: u64
        doc: The time that each of a lease's tiles was held, summed.
      -
        name: busy-ns
        type: u64
        doc: Of that, the time executing. Only cooperating devices add to it.
      -
        name: errors
        type: u64
        doc: Reported faults and uncorrectable PCIe errors on a lease's tiles.
      -
        name: reported-faults
        type: u64
        doc: Of a device and its tiles together, since it was added.

operations:
  list:
    -
      name: device-get
      doc: Get one device by handle or id, or dump them in the order of their handles.
      attribute-set: asicmon
      do:
        request: &device-request
          attributes: [ handle, id ]
        reply: &device
          attributes:
            - handle
            - id
            - epoch
            - event-number
            - device-flags
            - health
            - numa-node
            - pci-vendor
            - pci-device
            - pci-class
            - bus
            - driver
            - uuid
            - parent
            - pcie-switch
            - tile-count
            - free-tiles
            - level
            - agent-generation
      dump:
        request: *device-request
        reply: *device
    -
      name: tile-get
      doc: Get one tile of a device, or dump those that match the given attributes.
      attribute-set: asicmon
      do:
        request: &tile-request
          attributes: [ handle, id, tile ]
        reply: &tile
          attributes: [ handle, id, tile, tile-state, lease-id, activity ]
      dump:
        request: *tile-request
        reply: *tile
    -
      name: metric-get
      doc: |
        Get one metric of a device or of a tile, or dump those that match the
        given attributes. Every standard metric is listed, supported or not.
        A restricted metric is denied without CAP_PERFMON.
      attribute-set: asicmon
      do:
        request: &metric-request
          attributes: [ handle, id, tile, name ]
        reply: &metric
          attributes:
            - handle
            - id
            - tile
            - name
            - unit
            - metric-flags
            - exponent
            - value
            - status
            - reason
            - age-ns
      dump:
        request: *metric-request
        reply: *metric
    -
      name: device-add-ntf
      doc: A device arrived.
      notify: device-get
      mcgrp: events
    -
      name: device-del-ntf
      doc: A device left.
      notify: device-get
      mcgrp: events
    -
      name: device-change-ntf
      doc: A device has a new driver, uuid, health, flags or agent section.
      notify: device-get
      mcgrp: events
    -
      name: pcie-error-ntf
      doc: |
        A device's AER counts grew. A storm is merged into at most ten events a
        second for each device, and the last of them has the final counts.
      attribute-set: asicmon
      event:
        attributes:
          - handle
          - id
          - epoch
          - event-number
          - pcie-correctable
          - pcie-nonfatal
          - pcie-fatal
      mcgrp: events
    -
      name: lease-get
      doc: |
        Get one lease by id, or dump all in the order of their ids, with the
        requests that wait. tile-get says which tiles a lease has. Without
        CAP_SYS_ADMIN, a lease taken outside the caller's pid namespace is
        flagged hidden, and lacks uid, pid, cgroup-id, cgroup and job.
      attribute-set: asicmon
      do:
        request:
          attributes: [ lease-id ]
        reply: &lease
          attributes:
            - epoch
            - lease-id
            - lease-state
            - end
            - lease-flags
            - level
            - count
            - tile-count
            - uid
            - pid
            - cgroup-id
            - cgroup
            - job
            - duration-ns
            - held-ns
            - busy-ns
            - errors
      dump:
        reply: *lease
    -
      name: lease-change-ntf
      doc: |
        A lease entered a new state. It names no owner and has no event number:
        dump again on ENOBUFS.
      attribute-set: asicmon
      event:
        attributes: [ epoch, lease-id, lease-state, end ]
      mcgrp: leases
    -
      name: fault-ntf
      doc: |
        A driver reported faults, and the metrics reported_faults, hung and failed
        show them. A storm is merged into at most ten events a second for each device.
      attribute-set: asicmon
      event:
        attributes: [ handle, id, epoch, event-number, reported-faults ]
      mcgrp: events

mcast-groups:
  list:
    -
      name: events
    -
      name: leases
