#!/usr/bin/env bash
# Builds the wheel, installs it alone outside the checkout, and runs both halves of the product from it.
set -euo pipefail
uv=$1 python=$2 checkout=$PWD place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT

"$uv" build --quiet --out-dir "$place/dist"
cd "$place"
"$uv" venv --quiet --python "$python" env
"$uv" pip install --quiet --compile-bytecode --python env/bin/python --constraint "$checkout/requirements.txt" dist/*.whl
export PATH="$place/env/bin:$PATH"
hetev --version
hetev demo >/dev/null
cd hetev-demo
hetev predict runs/helstm-death-0 hospital --out risks.csv
test -s report.html -a -s cases/review.html -a -s risks.csv
