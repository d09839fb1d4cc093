# Kernel arguments. The node's record lists those that kubekiln gave it, so that the system's own are left alone.

new_arguments=() old_arguments=()

cluster_settings() { grep -vE '^(ignition_and_)?kernel_arguments='; }

# 0.1.0 listed no arguments. It kept one digest of them and of `ignition`, which for this config is $whole_digest.
has_older_record() {
  ! grep -q ^kernel_arguments= "$provisioned" && [ "$(setting ignition_and_kernel_arguments <"$provisioned")" = "$whole_digest" ]
}

may_have_older_record() { [ "$1" = "$provisioned" ] && can_be_held "$1" && ! grep -q ^kernel_arguments= "$1"; }

differs_in_kernel_arguments_only() {
  [ "$1" = "$provisioned" ] && can_be_held "$1" || return 1
  # The digest is unknown if a secret that kubekiln did not read is part of it.
  [ "$whole_digest" = unknown ] || has_older_record ||
    [ "$(setting ignition_and_kernel_arguments <"$1")" = "$(content "$1" | setting ignition_and_kernel_arguments)" ] || return 1
  [ "$whole_digest" != unknown ] || kept[$1]=yes
}

runs_from_memory() { [[ -e /run/ostree-live || $(stat --file-system --format %T /) == tmpfs ]]; }

plan_kernel_arguments() {
  local had wanted argument
  is_among "$provisioned" "${changed[@]}" && ! has_older_record || return 0
  read -ra had < <(setting kernel_arguments <"$provisioned") || true
  read -ra wanted < <(content "$provisioned" | setting kernel_arguments) || true
  for argument in "${had[@]}"; do is_among "$argument" "${wanted[@]}" || old_arguments+=("$argument"); done
  for argument in "${wanted[@]}"; do is_among "$argument" "${had[@]}" || new_arguments+=("$argument"); done
  [ -n "${old_arguments[*]}${new_arguments[*]}" ] || return 0
  runs_from_memory || grep -qx os=fedora-coreos "$provisioned" || grub_file >/dev/null ||
    refuse "$node has no OEM partition, where Flatcar keeps its kernel arguments"
  actions+=(reboot)
}

# Older releases of Flatcar mount the partition at the second place.
grub_file() {
  local folder
  for folder in /oem /usr/share/oem; do [ ! -d $folder ] || { echo $folder/grub.cfg && return; }; done
  return 1
}

# Ignition reads and writes only the lines of this form.
edit_grub_file() {
  local file line words word rest start='set linux_append="' present=()
  file=$(grub_file)
  touch "$file"
  {
    while IFS= read -r line || [ -n "$line" ]; do
      if [[ $line == "$start"*\" && ${line#"$start"} != *\"?* ]]; then
        read -ra words <<<"${line:${#start}:-1}"
        rest=()
        for word in "${words[@]}"; do is_among "$word" "${old_arguments[@]}" || rest+=("$word"); done
        present+=("${rest[@]}")
        [ "${rest[*]}" != '$linux_append' ] || continue
        line=$start${rest[*]}\"
      fi
      printf '%s\n' "$line"
    done <"$file"
    rest=()
    for word in "${new_arguments[@]}"; do is_among "$word" "${present[@]}" || rest+=("$word"); done
    [ -z "${rest[*]}" ] || printf '%s$linux_append %s"\n' "$start" "${rest[*]}"
  } >"$file.kubekiln"
  chmod 644 "$file.kubekiln"
  sync "$file.kubekiln"
  mv "$file.kubekiln" "$file"
}

# A node that runs from memory gets its arguments from the iPXE script.
set_kernel_arguments() {
  [ -n "${old_arguments[*]}${new_arguments[*]}" ] && ! runs_from_memory || return 0
  if grep -qx os=fedora-coreos "$provisioned"; then
    rpm-ostree kargs "${old_arguments[@]/#/--delete-if-present=}" "${new_arguments[@]/#/--append-if-missing=}" >/dev/null
  else
    edit_grub_file
  fi
}
