# Nothing below depends on the plan.

main() {
  set -fu
  : "${TIMEOUT:=3600}" "${PATIENCE:=30}" "${POLL:=2}"
  tmp=$(mktemp -d) || exit 1
  printf '%s\n' "$NODES" | grep . >"$tmp/planned-nodes"
  printf '%s\n' "$GROUPS_PLANNED" >"$tmp/planned-groups"
  : >"$tmp/closed"
  drained='' since_version=0
  trap undo EXIT
  trap 'stop "interrupted."' HUP INT QUIT PIPE TERM
  steps
  say 'Done, as planned.'
}

say() { printf '%s %s\n' "$(date +%T)" "$*"; }
stop() { trap '' HUP INT QUIT PIPE TERM; say "Stopped: $*" >&2; exit 1; }

# Run awk, with the first argument's words as the keys of the array `given`.
given() {
  printf '%s\n' $1 >"$tmp/given"
  program=$2; shift 2
  (cd "$tmp" && awk "FILENAME == \"given\" { given[\$1]; next } $program" given "$@")
}

# Save a list from Nomad, with each line's first word, a node's id, preceded by its name.
read_list() {
  list=$1; shift
  nomad "$@" >"$tmp/answer" </dev/null || return 1
  given '' 'FILENAME == "planned-nodes" { name[$2] = $1; next }
    NF { print ($1 in name ? name[$1] : $1), $0 }' planned-nodes answer >"$tmp/$list"
}

# 1 name, 2 id, 3 status, 4 eligibility, 5 draining, 6 its last drain's message and time.
read_nodes() {
  read_list nodes node status -t '{{range .}}{{.ID}} {{.Status}} {{.SchedulingEligibility}}
    {{- " "}}{{.Drain}} {{with .LastDrain}}{{urlquery (index .Meta "message")}}@
    {{- .StartedAt.Unix}}{{else}}-{{end}}{{println}}{{end}}'
}

# 1 node, 2 node id, 3 group, 4 index, 5 id, 6 job type, 7 version, 8 desired, 9 state.
# The state is up, starting, sick, finished, ending or ended. A new service is up once healthy.
read_allocations() {
  read_list listed alloc status -namespace='*' -t '{{range .}}{{.NodeID}} {{urlquery .Namespace}}/
    {{- urlquery .JobID}}/{{urlquery .TaskGroup}} {{urlquery .Name}} {{.ID}} {{.JobType}}
    {{- " "}}{{.JobVersion}} {{.DesiredStatus}} {{.ClientStatus}}
    {{- with .DeploymentStatus}} {{.Healthy}}{{end}}{{println}}{{end}}' || return 1
  touch "$tmp/before"
  given '' 'FILENAME == "before" { if ($9 == "up") known[$5]; some = 1; next }
    { sub(/.*%5B/, "", $4); sub(/%5D$/, "", $4); active = $9 == "pending" || $9 == "running"
      if ($8 != "run") state = active ? "ending" : "ended"
      else if ($9 == "failed" || (active && $10 == "false")) state = "sick"
      else if (!active) state = $9 == "complete" && $6 ~ /batch/ ? "finished" : "ended"
      else if ($9 == "pending") state = "starting"
      else state = $6 != "service" || $10 == "true" || $5 in known || !some ? "up" : "starting"
      print $1, $2, $3, $4, $5, $6, $7, $8, state }' before listed >"$tmp/allocations"
}

# Note the allocations as they are, for a step's progress to be judged against.
begin_step() {
  : >"$tmp/before"
  read_allocations || stop 'the allocations could not be read.'
  cp "$tmp/allocations" "$tmp/before"
}

stop_if() { [ -z "$1" ] || stop "the cluster is not as planned: $(printf '%s\n' "$1" | head -n 5)"; }

# Stop unless the nodes and jobs are as planned. With "all", no other service may have come.
check() {
  read_nodes || stop 'the nodes could not be read.'
  stop_if "$(given '' 'FILENAME == "closed" { closed[$1]; next }
    FILENAME == "nodes" { is[$1] = $3 != "ready" ? $3 : $5 == "true" ? "draining" : $4; next }
    { now = $1 in is ? is[$1] : "gone"
      if (now != ($1 in closed ? "ineligible" : $3)) print $1, "is", now "." }
    ' closed nodes planned-nodes)"
  nomad job inspect -namespace='*' -t '{{range .}}{{if not .Stop}}{{urlquery .Namespace}}/
    {{- urlquery .ID}} {{.Type}} {{.SubmitTime}}{{println}}{{end}}{{end}}' >"$tmp/jobs" </dev/null ||
    stop 'the jobs could not be read.'
  stop_if "$(given "${1-}" 'FILENAME == "jobs" { if (NF) { type[$1] = $2; at[$1] = $3 / 1e6 }; next }
    NF { job = $1; sub("/[^/]*$", "", job); if (job in planned) next; planned[job]
      if (!(job in at)) print job, "is stopped, or hidden from this token."
      else if ((at[job] - $2) ^ 2 > 1) print job, "has changed." }
    END { if ("all" in given) for (job in type)
      if (type[job] !~ /batch/ && !(job in planned)) print job, "is new." }' jobs planned-groups)"
}

# Poll until a test passes. It returns 1 while something is under way, 2 while nothing is, which
# is borne for PATIENCE seconds, and 3 to give up. A read that fails counts as 2.
await() {
  awaited=$1; shift
  began=$(date +%s); active=$began
  while :; do
    "$@"
    case $? in 0) return ;; 1) active=$(date +%s) ;; 3) stop "$awaited failed." ;; esac
    [ $(($(date +%s) - began)) -lt "$TIMEOUT" ] || stop "$awaited took over $TIMEOUT seconds."
    [ $(($(date +%s) - active)) -lt "$PATIENCE" ] || stop "$awaited makes no progress.$(lacks)"
    sleep "$POLL"
  done
}

# The services that have fewer healthy allocations than when the step began.
lacks() {
  given '' '$6 == "service" && $9 == "up" { short[$3] += FILENAME == "before" ? 1 : -1 }
    END { for (group in short) if (short[group] > 0) printf " %s lacks %d.", group, short[group] }
    ' before allocations
}

# Whether a job has so many allocations that are healthy, or that have finished.
has_placed() {
  read_allocations || return 2
  given '' 'index($3, job "/") == 1 && $7 >= since { n[$9]++ }
    END { exit n["up"] + n["finished"] >= wanted ? 0 : n["starting"] + n["ending"] ? 1 : 2 }
    ' job="$1" wanted="$2" since="$since_version" allocations
}

await_placed() { say "Waiting for $1 to have $2"; await "placing $1" has_placed "$1" "$2"; }

# for_nodes NAMES ARGUMENT...: run `nomad node ARGUMENT...` for each, several at a time.
for_nodes() {
  given "$1" '$1 in given { print $2 }' planned-nodes >"$tmp/ids"; shift
  [ ! -s "$tmp/ids" ] || xargs -n 1 -P 8 nomad node "$@" <"$tmp/ids" >/dev/null
}

set_eligibility() { for_nodes "$2" eligibility "$1"; }

# Make nodes ineligible. Only those that were eligible are noted, and before they are changed.
close_nodes() {
  given "$1" 'FILENAME == "closed" { closed[$1]; next }
    $1 in given && $4 == "eligible" && !($1 in closed) { print $1, $6 }' closed nodes >"$tmp/new"
  cat "$tmp/new" >>"$tmp/closed"
  set_eligibility -disable "$(cut -d ' ' -f 1 "$tmp/new")" || stop 'a node could not be closed.'
}

# Undo close_nodes, but not where someone else has drained the node since.
reopen_nodes() {
  [ -n "$(given "$1" '$1 in given' closed)" ] || return 0
  read_nodes || : >"$tmp/nodes"
  set_eligibility -enable "$(given "$1" 'FILENAME == "nodes" { last[$1] = $6; next }
    $1 in given && (!($1 in last) || last[$1] == $2 || index(last[$1], mark) == 1) { print $1 }
    ' mark="$MARK" nodes closed)" || return 1
  given "$1" '!($1 in given)' closed >"$tmp/rest" && mv "$tmp/rest" "$tmp/closed"
  read_nodes || :
}

closed_nodes() { cut -d ' ' -f 1 "$tmp/closed"; }
release_all() { reopen_nodes "$(closed_nodes)" || stop 'a node could not be made eligible.'; }

cancel_drains() {
  [ -n "$drained" ] || return 0
  read_nodes || return 1
  for_nodes "$(given "$drained" '$1 in given && $5 == "true" && ($6 == "-" || index($6, mark) == 1) {
    print $1 }' mark="$MARK" nodes)" drain -disable -keep-ineligible -yes
}

undo() {
  status=$?
  trap '' HUP INT QUIT PIPE TERM
  if [ -n "$drained" ] || [ -s "$tmp/closed" ]; then
    undoing=$(printf '%s\n' $drained $(closed_nodes) | sort -u | tr '\n' ' ')
    for attempt in 1 2 3 failed; do
      [ $attempt = failed ] && break
      cancel_drains; cancelled=$?
      reopen_nodes "$(closed_nodes)" && [ $cancelled = 0 ] && break
      sleep "$POLL"
    done
    if [ $attempt = failed ]; then
      say "COULD NOT UNDO. End the drains of these nodes and restore their eligibility: $undoing" >&2
      status=3
    else
      say "Undid its drains and ineligibility on: $undoing" >&2
    fi
  fi
  rm -rf "$tmp"
  exit $status
}
