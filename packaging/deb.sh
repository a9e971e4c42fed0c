#!/usr/bin/env bash
# Makes a Debian package of a build whose prefix is /usr, and prints its path: deb.sh FOLDER
set -euo pipefail
cd "$1"
umask 022
rm -rf debian
root=$PWD/debian/trueprof
meson install --quiet --no-rebuild --strip --destdir "$root"
gzip -9n "$root/usr/share/man/man1/trueprof.1"
documents=$root/usr/share/doc/trueprof
cp "$documents/LICENSE" "$documents/copyright"
cp /usr/share/doc/libiberty-dev/copyright "$documents/copyright.libiberty"

# dpkg-shlibdeps runs only in a source package.
printf 'Source: trueprof\n\nPackage: trueprof\nArchitecture: amd64\n' >debian/control
needs=$(dpkg-shlibdeps -O "$root/usr/bin/trueprof" "$root"/usr/lib/trueprof/*.so)
version=$(./trueprof --version | cut -d ' ' -f 2)
mkdir "$root/DEBIAN"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
cat >"$root/DEBIAN/control" <<END
Package: trueprof
Version: $version
Architecture: amd64
Maintainer: The trueprof authors
Section: devel
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: ${needs#shlibs:Depends=}, libcurl4, libmicrohttpd12
Suggests: graphviz, libdebuginfod1, libc6-dbg
Description: CPU and heap profiler whose numbers can be trusted
 Profiles unmodified programs, writes pprof files and Perfetto traces,
 and stands in for pprof to read them.
END
dpkg-deb --root-owner-group --build "$root" "trueprof_${version}_amd64.deb" >/dev/null
echo "$PWD/trueprof_${version}_amd64.deb"
