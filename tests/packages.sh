#!/usr/bin/env bash
# Tries each way to install Syncline in a minimal Debian 12 root of its own. It needs root. See ./dev test packages.
set -euo pipefail
cd "$(dirname "$0")/.."
roots=$PWD/build/roots

fresh_root() { # NAME
  if [[ ! -d $roots/base ]]; then
    mkdir -p "$roots"
    # shellcheck disable=SC2016 # apt's own variables
    debootstrap --variant=minbase bookworm "$roots/part" \
      "$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -1)" >/dev/null
    mv "$roots/part" "$roots/base"
  fi
  root=$roots/$1
  rm -rf "$root"
  cp -a "$roots/base" "$root"
  cp /etc/hosts /etc/resolv.conf "$root/etc"
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # no package starts a service
}

inside() { # SCRIPT
  # shellcheck disable=SC2016 # the inner shell's
  unshare --mount sh -c 'mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && exec chroot "$1" bash -euc "$2"' \
    - "$root" "export DEBIAN_FRONTEND=noninteractive HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
add() { apt-get update -qq && apt-get install -y -qq --no-install-recommends \"\$@\" >/dev/null; }
$1"
}

JOB='cd /tmp && printf "id,name\n1,Ada\n2,Grace\n" >people.csv
syncline sync people.csv a.db --key id && syncline sync a.db b.db && syncline verify a.db b.db'

deb() {
  cp build/syncline_*.deb "$root/tmp"
  inside "add /tmp/syncline_*.deb
$JOB
syncline sync b.db people.parquet && syncline verify b.db people.parquet
add systemd man-db zsh fish
test -z \"\$(man --warnings syncline 2>&1 >/dev/null)\"
zsh -n /usr/share/zsh/vendor-completions/_syncline
fish -c 'complete -C \"syncline sync --dele\"' | grep -x -- --deletes
systemd-analyze verify /usr/lib/systemd/system/syncline.service
systemd-analyze security --offline=true --threshold=25 /usr/lib/systemd/system/syncline.service | tail -1
install -d -o syncline /var/lib/syncline
setpriv --reuid syncline --regid syncline --clear-groups timeout --preserve-status 2 \
  syncline serve -c /etc/syncline/syncline.yaml --listen 127.0.0.1:0
apt-get purge -y -qq syncline >/dev/null && test ! -e /usr/bin/syncline"
}

tarball() {
  tar -xf build/syncline-*.tar.gz -C "$root/opt"
  inside "add $(dpkg-deb -f build/syncline_*.deb Depends | sed 's/([^)]*)//g; s/|[^,]*//g; s/,//g')
ln -s /opt/syncline-*/bin/syncline /usr/local/bin
$JOB
syncline sync b.db people.parquet"
}

clone() {
  git clone -q --bare . "$root/srv/syncline.git"
  inside 'add git && git clone -q file:///srv/syncline.git /root/syncline'
}

cmake() {
  clone
  inside "cd /root && add \$(syncline/dev needs) make
cmake -S syncline -B build >/dev/null && cmake --build build -j $(nproc) >/dev/null && cmake --install build >/dev/null
rm -rf build syncline
$JOB
cmake -S /usr/local/share/doc/syncline/examples/library -B example >/dev/null && cmake --build example
example/file_list /etc/apt files.db"
}

readme() {
  clone
  inside "cd /root/syncline && ./dev demo && ./dev test ${SYNCLINE_TEST_ARGUMENTS:-}"
}

(($#)) || set -- deb tarball cmake readme
for way in "$@"; do
  echo "== $way"
  fresh_root "$way"
  "$way"
  rm -rf "$root"
done
echo "Each of them works."
