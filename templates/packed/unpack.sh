fill() {
  local before name
  while [[ $text == *__LATE_*__* ]]; do
    before=${text%%__LATE_*}
    text=${text:${#before}+7}
    name=${text%%__*}
    if [[ $name =~ ^[A-Z0-9_]+$ && $text == *__* && -n ${values[$name]+known} ]]; then
      printf %s "$before${values[$name]}"
      text=${text:${#name}+2}
    else
      printf %s "${before}__LATE_"
    fi
  done
  printf %s "$text"
}

declare -A values
while IFS= read -r line; do values[${line%%=*}]=${line#*=}; done <values

umask 022
{
  read -r
  while read -r mode owner encoding size path; do
    IFS= read -r -N "$size" text
    [[ $path == "${1:-}"* ]] || continue
    new=${path%/*}/.kubekiln-unpacking
    install -D -m 0600 /dev/null "$new"
    if [ "$encoding" = text ]; then fill; else printf %s "$text" | base64 --decode; fi >"$new"
    chown "$owner" "$new"
    chmod "$mode" "$new"
    sync "$new"
    mv -T "$new" "$path"
  done
} <files
[ $# = 0 ] || exit 0
rm files
rm -r /etc/kubekiln/packed
