# move GROUP INDEX FROM TO BESIDE RIVALS: stop an allocation while only TO can take it. TO may
# have BESIDE others, less system jobs. FROM stays closed, so that nothing takes the room.
move() {
  check
  begin_step
  leaving=$(find_allocation "$1" "$2" "$3")
  close_nodes "$3"
  if [ -z "$leaving" ]; then
    [ -n "$(find_allocation "$1" "$2" "$4")" ] || stop_if "$1[$2] does not run on $3."
    say "$1[$2] is on $4 already"
    return
  fi
  say "Moving $1[$2] from $3 to $4"
  stop_if "$(given '' 'FILENAME == "planned-nodes" { planned[$1]; next }
    $3 == "ready" && $4 == "eligible" && !($1 in planned) { print $1, "has joined." }
    ' planned-nodes nodes)"
  stop_if "$(given "$1" 'FILENAME == "allocations" { up += $3 in given && $9 == "up"; next }
    $1 in given && up < $3 { print $1, "has", up + 0, "healthy, not", $3 "." }
    ' allocations planned-groups)"
  kept=$(closed_nodes)
  close_nodes "$(given "$6" 'END { for (name in given) if (name != to) print name }' to="$4" nodes)"
  if [ -n "$(given "$4" '$1 in given' closed)" ]; then
    reopen_nodes "$4" || stop "$4 could not be made eligible."
    sleep "$POLL"  # waiting work may take the room that an earlier move left there
    begin_step
  fi
  stop_if "$(given "$4" '$1 in given && $6 != "system" && $9 ~ /up|starting/ { n++ }
    END { if (n > most) print "other work has come to", to "." }' most="$5" to="$4" allocations)"
  nomad alloc stop -detach -namespace='*' "$leaving" >/dev/null </dev/null ||
    stop "$1[$2] could not be stopped."
  await "placing $1[$2] on $4" is_replaced "$1" "$2" "$4" placed
  close_nodes "$(given "$kept" 'END { if (to in given) print to }' to="$4" nodes)"
  reopen_nodes "$(given "$kept" '!($1 in given) { print $1 }' closed)" ||
    stop 'a node could not be made eligible.'
  await "starting $1[$2] on $4" is_replaced "$1" "$2" "$4" healthy
}

find_allocation() {
  given "$3" '$1 in given && $3 == group && $4 == i && $9 == "up" { print $5; exit }
    ' group="$1" i="$2" allocations
}

# Whether the replacement is "placed" on that node, or "healthy" there with the old one gone.
is_replaced() {
  read_allocations || return 2
  given "$3" 'FILENAME == "before" { old[$5]; next }
    $5 == leaving && $9 != "ended" { stays = 1 }
    $3 == group && $4 == i && !($5 in old) { new = $9; if (!($1 in given)) astray = 1 }
    END { if (astray || new ~ /sick|end/) exit 3
      if (new == "") exit 2
      exit until == "placed" || (new != "starting" && !stays) ? 0 : 1 }
    ' group="$1" i="$2" until="$4" leaving="$leaving" before allocations
}
