#!/bin/bash
# Formatters and linters that need no build.
# shellcheck source=.ci/common.sh
source "$(dirname "$0")/common.sh"

# The page's files run as one script, so they are checked as one. NODE_PATH is for a node that is
# not Debian's own.
lint_page() {
    own_files '*.js' | xargs -0 cat |
        NODE_PATH=/usr/share/nodejs /usr/bin/eslint --config .ci/eslint.json --format unix --stdin
}

need_apt git=git clang-format-14=clang-format-14 shellcheck=shellcheck eslint
need_pip ruff mypy pytest

check clang-format xargs -0 clang-format-14 --dry-run --Werror \
    < <(own_files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu')
check layers "$VENV/bin/python" .ci/layers.py
check ruff-check "$VENV/bin/ruff" check
check ruff-format "$VENV/bin/ruff" format --check
check mypy xargs -0 "$VENV/bin/mypy" --strict < <(own_files '*.py' ':!tests/')
check shellcheck xargs -0 shellcheck --external-sources < <(own_files '*.sh' .ci/run)
check eslint lint_page
finish
