#!/bin/sh
# A plugin in plain sh. It asks for leave to show a notice, and shows one. Run it in a Postern pane, or over ssh from one.
set -eu
escape=$(printf '\033')

# Replies have no line end, so the terminal must hand over each byte as it comes.
modes=$(stty -g)
trap 'stty "$modes"' EXIT
trap 'exit 1' HUP INT TERM
stty -icanon -echo

send() { printf '\033P=Fz%s\033\134' "$1"; }

# Reads input until it ends with $1.
read_until() {
  input=
  until [ "${input%"$1"}" != "$input" ]; do
    input=$input$(dd bs=1 count=1 2>/dev/null)
  done
}

# Every terminal answers the second question. Only one that speaks Fuzzball answers the first, and does so before it.
send 'cq;id=1'
printf '\033[5n'
read_until "${escape}[0n"
case $input in
  *p_call=1*) ;;
  *) echo "This terminal is not Postern, or tmux or screen is in between." >&2 && exit 1 ;;
esac

send 'ph;id=2,name=hello-sh,kind=command,caps=notify,call=1'
read_until "$escape\\"
case $input in
  *ok=1*) token=${input#*token=} && token=${token%%,*} ;;
  *) echo "Not allowed." >&2 && exit 1 ;;
esac

call=$(printf '%s' '{"id":1,"method":"ui/notify","params":{"message":"Hello from sh"}}' | base64 | tr -d '\n')
send "pc;id=3,token=$token,len=${#call}:$call"
read_until "$escape\\"
echo "Allowed. Look at the status row."
