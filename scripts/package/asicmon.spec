# SPDX-License-Identifier: MIT
# For Fedora, and for RHEL 9 and its kin with EPEL and CRB.

Name:           asicmon
Version:        0.1.0
Release:        1%{?dist}
Summary:        Monitoring, sharing and profiling of accelerators
License:        MIT AND GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make flex bison clang bpftool scdoc onnx-devel protobuf-c-compiler
BuildRequires:  systemd-rpm-macros
BuildRequires:  pkgconfig(libnl-genl-3.0) pkgconfig(libudev) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(jansson) pkgconfig(inih) pkgconfig(sqlite3) pkgconfig(zlib)
BuildRequires:  pkgconfig(libzstd) pkgconfig(libbpf) pkgconfig(libprotobuf-c) pkgconfig(libdw)
BuildRequires:  pkgconfig(libcurl) pkgconfig(gnutls) pkgconfig(ncursesw) pkgconfig(nettle)
BuildRequires:  libomp-devel opencl-headers slurm-devel zydis-devel
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

# These are loaded only into programs that already use the libraries that they need.
%global __requires_exclude_from ^%{_prefix}/lib/asicmon/
%global __provides_exclude_from ^%{_prefix}/lib/asicmon/
%global paths PREFIX=%{_prefix} LIBDIR=%{_libdir} UNITDIR=%{_unitdir} UDEVDIR=%{_udevrulesdir} MODPROBEDIR=%{_modprobedir} DOCDIR=%{_docdir}/%{name} WERROR=

%description
One set of metrics and one health verdict for the accelerators in a host,
whoever made them, and traces that say why a job is slow.

%package libs
Summary:        Libraries for the metrics, leases and traces of accelerators

%description libs
libasicmon reads metrics and takes leases. With libatrace a program marks its
own regions.

%package devel
Summary:        Headers of asicmon's libraries and provider API
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
The headers of both libraries, the kernel's interface and the provider API.

%package dkms
Summary:        The kernel module of asicmon
BuildArch:      noarch
Requires:       dkms

%description dkms
The source of the module that adds leases and a netlink family.

%prep
%setup -q

%build
%make_build install-files CFLAGS="%{optflags}" %{paths}

%install
%make_install CFLAGS="%{optflags}" %{paths}

%post
%{?systemd_post:%systemd_post asicmond.service}

%preun
%{?systemd_preun:%systemd_preun asicmond.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart asicmond.service}

# After the old package has removed its module, which may have the same version.
%posttrans dkms
dkms install %{name}/%{version} || :

%preun dkms
dkms remove --all %{name}/%{version} || :

%files
%license LICENSES/*
%dir %{_sysconfdir}/asicmon
%config(noreplace) %{_sysconfdir}/asicmon/asicmond.conf
%{_bindir}/*
%{_prefix}/libexec/asicmon
%{_prefix}/lib/asicmon
%{_unitdir}/asicmond.service
%{_udevrulesdir}/70-asicmon.rules
%{_modprobedir}/asicmon.conf
%{_datadir}/asicmon
%{_datadir}/bash-completion/completions/*
%{_mandir}/man?/*
%{_docdir}/%{name}

%files libs
%{_libdir}/lib*.so.1

%files devel
%{_includedir}/*.h
%{_includedir}/asicmon
%{_includedir}/linux/*.h
%{_libdir}/lib*.so
%{_libdir}/pkgconfig/*.pc

%files dkms
%{_usrsrc}/%{name}-%{version}
