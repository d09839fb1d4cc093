# What a master knows of the objects of the add-ons.

present_objects() { { addon_objects '' || true; } | sed 's/^/#kubekiln object /'; }

# coming_objects PLAN [PATH CONTENT]...: those of that plan, with these files over the master's own. The content is in base64.
coming_objects() {
  umask 077
  root=$(mktemp -d "$run/coming.XXXXXX")
  trap 'rm -rf "$root"' EXIT
  mkdir -p "$root"/etc/{kubekiln,kubernetes}
  [ ! -d /etc/kubernetes/addons ] || cp -a /etc/kubernetes/addons "$root/etc/kubernetes/"
  printf %s "$1" >"$root/etc/kubekiln/addons.plan" && shift
  while [ $# != 0 ]; do base64 --decode <<<"$2" | install -D -m 600 /dev/stdin "$root$1" && shift 2; done
  addon_objects "$root" | sed 's/^/#kubekiln object /'
}

forget_objects() { rm -f "$state/earlier-objects"; }
