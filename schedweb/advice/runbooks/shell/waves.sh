# start_wave NODES [FORCED LASTING]: check the cluster and close the nodes. False if all are done.
start_wave() {
  [ -n "${PATCH-}" ] || [ -t 0 ] || stop 'set PATCH to a command, or run this in a terminal.'
  forced=${2-} lasting=${3-}
  read_nodes || stop 'the nodes could not be read.'
  wave=$(given "$1" '$1 in given && index($6, mark "-patched@") != 1 { print $1 }
    ' mark="$MARK" nodes)
  check all
  [ -n "$wave" ] || { say 'Patched already:' $1; return 1; }
  say 'Draining' $wave
  await "the work on these nodes" is_quiet
  stop_if "$(given "$wave" 'FILENAME == "allocations" {
      if ($6 == "service" && $9 == "up") { up[$3]++; if ($1 in given) here[$3]++ }; next }
    $1 in here && up[$1] < $3 { print $1, "has", up[$1], "healthy, not", $3 "." }
    ' allocations planned-groups)"
  cp "$tmp/before" "$tmp/before-wave"
  close_nodes "$wave"
}

# Whether no group that has work on the wave's nodes is starting any.
is_quiet() {
  begin_step
  given "$wave" '$1 in given && $9 ~ /up|starting/ { here[$3] } $9 == "starting" { busy[$3] }
    END { for (group in here) if (group in busy) exit 1 }' allocations
}

# Drain the nodes, patch them and return them. Only FORCED groups are ever stopped unreplaced.
finish_wave() {
  cp "$tmp/before-wave" "$tmp/before"
  read_allocations || stop 'the allocations could not be read.'
  check_minimums
  drained=$wave left=''
  drain "$wave" -no-deadline -m "$MARK"
  await 'the drain' has_moved
  # Only system jobs and FORCED groups are left. Nomad can overlook that, and drain for ever.
  await 'reading the nodes' are_ours
  draining=$(given "$wave" '$1 in given && $5 == "true" { print $1 }' nodes)
  case $left in
    *batch*) drain "$draining" -deadline "$((TIMEOUT * 9 / 10))s" -m "$MARK" ;;
    *) drain "$draining" -force -m "$MARK" ;;
  esac
  await 'the drain' is_empty
  await 'replacing the drained work' has_recovered "$forced" service
  patch_nodes
  await 'the return of the nodes' are_ready
  # Nomad keeps each node's last drain, so this tells the mirror and a second run that it is done.
  drain "$wave" -no-deadline -m "$MARK-patched"
  cancel_drains || stop 'a drain could not be ended.'
  returning=$(closed_nodes)
  release_all
  drained=''
  await 'starting work on the patched nodes' has_recovered "$lasting $returning" system
}

# A drain keeps to the migrate block, but knows nothing of a stated minimum that is higher.
check_minimums() {
  stop_if "$(given "$wave $forced" 'FILENAME == "allocations" {
      if ($6 == "service" && $9 == "up") { up[$3]++; if ($1 in given) here[$3]++ }; next }
    $1 in here && !($1 in given) && up[$1] - here[$1] < $4 {
      print $1, "could fall below its minimum of", $4 "." }' allocations planned-groups)"
}

drain() {
  names=$1; shift
  for_nodes "$names" drain -enable -detach -yes "$@" || stop 'a drain could not be started.'
}

# has_recovered EXCEPT TYPE: whether each service that the wave touched has as many healthy as
# before it. With "system", also each system job on the nodes that are named among EXCEPT.
has_recovered() {
  read_allocations || return 2
  printf '%s\n' $wave >"$tmp/wave"
  given "$1" 'FILENAME == "wave" { wave[$1]; next }
    { group = $3; counts = $6 == "service" || ($6 == type && $1 in given) }
    !counts || (group in given && FILENAME == "before") { if (counts) old[$5]; next }
    FILENAME == "before" { old[$5]
      if ($9 == "up") { was_up[$5]; short[group]++; if ($1 in wave) touched[group] }; next }
    $8 == "evict" && $5 in was_up { touched[group] }
    $9 == "up" { short[group]-- }
    $9 ~ /starting|ending/ { busy[group] }
    $9 == "sick" && !($5 in old) { sick[group] }
    END { for (group in touched) {
        if (group in sick) exit 3
        if (group in busy) is_busy = 1; else if (short[group] > 0) is_short = 1 }
      exit is_busy ? 1 : is_short ? 2 : 0 }' type="$2" wave before allocations
}

# Whether all has moved but the FORCED groups, and those have come to rest. `left` has their types.
has_moved() {
  has_recovered "$forced" service || return
  case $(given "$wave $forced" '$1 in given && !($3 in given) && $6 != "system" &&
    $9 ~ /up|starting/ { print $6 }' allocations) in
    *batch*) return 1 ;;
    ?*) return 2 ;;
  esac
  [ -z "$(given "$forced" '$3 in given && $9 ~ /starting|ending/' allocations)" ] || return 1
  earlier=$left
  left=$(given "$wave" '$1 in given && $6 != "system" && $9 == "up" { print $5, $6 }' allocations)
  [ "$left" = "$earlier" ] || { sleep 2; return 1; }  # Nomad's drainer acts once a second
}

is_empty() {
  read_nodes && read_allocations || return 2
  [ -z "$(given "$wave" '$1 in given && ($5 == "true" || $9 ~ /up|ing/)' nodes allocations)" ]
}

are_ours() {
  read_nodes || return 2
  stop_if "$(given "$wave" '$1 in given && $6 != "-" && index($6, mark) != 1 {
    print "someone else has drained", $1 "." }' mark="$MARK" nodes)"
}

are_ready() {
  are_ours || return
  [ -z "$(given "$wave" '$1 in given && $3 != "ready"' nodes)" ]
}

patch_nodes() {
  say 'Drained, and ready to patch:' $wave
  if [ -z "${PATCH-}" ]; then
    printf 'Press Enter once they are patched and up again. '
    read -r _ || stop 'no answer.'
    return
  fi
  set --
  for name in $wave; do
    id=$(given "$name" '$1 in given { print $2 }' planned-nodes)
    case $name in
      *[%+]* | "$id") name=$(nomad node status -t '{{.Name}}' "$id") || stop 'a name could not be read.' ;;
    esac
    set -- "$@" "$name"
  done
  sh -c "$PATCH"' "$@"' patch "$@" || stop 'PATCH failed. Look at these nodes:' $wave
}
