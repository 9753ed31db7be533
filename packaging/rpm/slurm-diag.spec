# Slurm loads a plugin only into the release that it was built for. That release is taken from the
# installed slurm-devel; to name it yourself, pass --define 'slurm_release 24.11'.
%{!?slurm_release: %global slurm_release %(rpm -q --qf '%%{VERSION}' slurm-devel | cut -s -d. -f1,2)}

Name:           slurm-diag
Version:        0.1.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Report on why each Slurm job ended as it did
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.25
BuildRequires:  gcc-c++ >= 12
BuildRequires:  libstdc++-static
BuildRequires:  make
BuildRequires:  slurm-devel
BuildRequires:  cmake(CLI11)
BuildRequires:  cmake(fmt)
BuildRequires:  cmake(nlohmann_json) >= 3.11
BuildRequires:  cmake(tomlplusplus)
BuildRequires:  pkgconfig(libutf8proc)
BuildRequires:  pkgconfig(re2)
Requires:       slurm >= %{slurm_release}
Requires:       slurm < %{slurm_release}.999

%description
When a job ends, slurm-diag writes a short report beside its output: what
happened, the evidence, and what to do about it. A SPANK plugin records kills,
crashes and resource use while the job runs, and an epilog turns them into a
diagnosis. There is no daemon or database.

%prep
%setup -q

%build
cmake -S . -B build -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_FLAGS="%{optflags}" \
    -DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -DCMAKE_INSTALL_PREFIX=%{_prefix} \
    -DCMAKE_INSTALL_LIBDIR=%{_lib}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
install -d %{buildroot}%{_sysconfdir}/%{name} %{buildroot}%{_localstatedir}/spool/%{name}

%postun
if [ "$1" = 0 ]; then
    rm -rf %{_localstatedir}/spool/%{name}
fi

%files
%license LICENSE
%{_bindir}/%{name}
%{_libdir}/%{name}/
%{_libexecdir}/%{name}/
%{_datadir}/%{name}/
%{_datadir}/bash-completion/completions/%{name}
%{_datadir}/zsh/*/_%{name}
%{_mandir}/man*/*
%dir %{_sysconfdir}/%{name}
%dir %attr(0700, root, root) %{_localstatedir}/spool/%{name}

%changelog
* Mon Jan 04 2027 slurm-diag maintainers <maintainers@slurm-diag.invalid> - 0.1.0-1
- First release.
