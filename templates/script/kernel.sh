# Older releases of Flatcar mount the partition at the second place.
grub_file() { if [ -d /oem ]; then echo /oem/grub.cfg; else [ -d /usr/share/oem ] && echo /usr/share/oem/grub.cfg; fi; }

# Prints grub.cfg without the arguments `gone`, and with those in `new`. Ignition reads and writes only the lines of this form.
edited_grub_file() {
  local line words word rest start='set linux_append="' present=()
  while IFS= read -r line || [ -n "$line" ]; do
    if [[ $line == "$start"*\" && ${line#"$start"} != *\"?* ]]; then
      read -ra words <<<"${line:${#start}:-1}" && rest=()
      for word in "${words[@]}"; do is_among "$word" "${gone[@]}" || rest+=("$word"); done
      present+=("${rest[@]}") line=$start${rest[*]}\"
      [ "${rest[*]}" != '$linux_append' ] || continue
    fi
    printf '%s\n' "$line"
  done < <(cat "$(grub_file)" 2>/dev/null)
  rest=()
  for word in "${new[@]}"; do is_among "$word" "${present[@]}" || rest+=("$word"); done
  [ -z "${rest[*]}" ] || printf '%s$linux_append %s"\n' "$start" "${rest[*]}"
}

# change_kernel_arguments GONE NEW. A node that runs from memory gets its arguments from the iPXE script.
change_kernel_arguments() {
  local gone new is_for_boot=yes
  read -ra gone <<<"$1" && read -ra new <<<"$2"
  ! runs_from_memory || return 0
  for_boot[$provisioned]=yes
  if grep -qx os=fedora-coreos "$provisioned"; then
    on_undo rpm-ostree kargs "${new[@]/#/--delete-if-present=}" "${gone[@]/#/--append-if-missing=}"
    rpm-ostree kargs "${gone[@]/#/--delete-if-present=}" "${new[@]/#/--append-if-missing=}" >/dev/null
  else
    for_boot[$(grub_file)]=yes is_for_boot=
    stage "$(grub_file)" 644 0:0 < <(edited_grub_file)
  fi
}
