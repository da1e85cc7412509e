# start_fix NODES: check the cluster, and make those nodes eligible until the fix is made.
start_fix() {
  check
  begin_step
  opened=$1
  trap 'failure=$?; set_eligibility -disable "$opened"; (exit $failure); undo' EXIT
  set_eligibility -enable "$opened" || stop 'a node could not be made eligible.'
}

keep_fix() { trap undo EXIT; }

# submit NAMESPACE JOB VERSION [OPTION...]: run the edited job, if Nomad still has that version.
submit() {
  namespace=$1 job=$2 since_version=$(($3 + 1))
  found=$(nomad job inspect -namespace="$namespace" -t '{{.Version}} {{.JobModifyIndex}}' -- "$job") ||
    stop 'the job could not be read.'
  [ "${found% *}" = "$3" ] || stop_if "the job is at version ${found% *}, not $3."
  shift 3
  nomad job run -detach -namespace="$namespace" -check-index "${found#* }" "$@" - <"$tmp/job" ||
    stop 'Nomad did not take the job.'
  say 'Submitted. If it has canaries to promote by hand, promote them.'
}
