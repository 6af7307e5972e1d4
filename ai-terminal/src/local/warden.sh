# shellcheck shell=sh
# Each line of input lists the process groups that run. $0 marks their environments, and the rest are folders.
groups=
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
grep -lasF "$0" /proc/[0-9]*/environ | while IFS=/ read -r _ _ process _; do
  kill -s KILL "$process"
done
[ "$#" -eq 0 ] || rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }
