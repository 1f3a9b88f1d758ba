# Expectations for shell tests. Source it, and end with `finish`.
passed=0 failed=0

# usage: expect DESCRIPTION STATUS PATTERN COMMAND...
# The command must end with that status, and its output must match the extended pattern.
expect() {
  local description=$1 wanted=$2 pattern=$3 output status=0
  shift 3
  output=$("$@" 2>&1) || status=$?
  if [ $status = "$wanted" ] && [[ $output =~ $pattern ]]; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    printf 'FAILED %s: status %s, output:\n%s\n' "$description" $status "$output"
  fi
}

finish() {
  echo "$passed passed, $failed failed"
  [ $failed = 0 ]
}
