#!/bin/sh
# Runs a command agent with no network and no home directory:
#   a2a-tui agent add NAME --command '/path/to/sandbox.sh PROGRAM ARGUMENT…'
# The program must lie under /usr. For one elsewhere, add a --ro-bind of its directory.
exec bwrap --unshare-all --die-with-parent --new-session \
    --ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib \
    --ro-bind-try /lib64 /lib64 --ro-bind-try /etc/alternatives /etc/alternatives \
    --proc /proc --dev /dev --tmpfs /tmp \
    --bind "$PWD" "$PWD" --chdir "$PWD" \
    --ro-bind "$A2A_INPUT_DIR" "$A2A_INPUT_DIR" \
    --ro-bind-try "${A2A_CONTEXT_DIR:-/no-context}" "${A2A_CONTEXT_DIR:-/no-context}" \
    --ro-bind-try "${A2A_AFTER_DIR:-/no-after}" "${A2A_AFTER_DIR:-/no-after}" \
    --bind "$A2A_OUTPUT_DIR" "$A2A_OUTPUT_DIR" \
    -- "$@"
