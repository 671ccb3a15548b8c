#!/usr/bin/env bash
# Plays the agent in docs/tutorial.md.
set -eu

add_test() {
    printf 'import unittest\n\nimport stats\n\n\nclass Test(unittest.TestCase):\n' >"test_$1.py"
    printf '    def test_%s(self):\n        self.assertEqual(stats.%s(%s), %s)\n' "$1" "$1" "$2" "$3" >>"test_$1.py"
}

# The tutorial sets a budget, so each reply comes with a cost, in Claude Code's format.
reply() {
    jq -c '{type: "result", subtype: "success", is_error: false, result: tojson, total_cost_usd: 0.01,
            modelUsage: {scripted: {inputTokens: 100, outputTokens: 10, costUSD: 0.01}}}'
}

case $LOOPER_ROLE-${LOOPER_TASK_ID:-} in
plan-*)
    cat <<'JSON'
{"goal": "Add the median and the mode to stats.py", "source_files": ["PROJECT.md"],
 "tasks": [{"id": "T001", "title": "Add median", "priority": 1}, {"id": "T002", "title": "Add mode", "priority": 2}],
 "scopes": [{"task_id": "T001", "verify": "python3 -m unittest test_median"},
            {"task_id": "T002", "verify": "python3 -m unittest test_mode"}]}
JSON
    ;;
work-T001)
    if grep -q 'def median' stats.py; then
        python3 - <<'PYTHON'
from pathlib import Path
start = "def median(numbers):\n"
guard = "    if not numbers:\n        raise ValueError('no numbers')\n"
Path("stats.py").write_text(Path("stats.py").read_text().replace(start, start + guard))
PYTHON
        printf '\n    def test_empty(self):\n        self.assertRaises(ValueError, stats.median, [])\n' >>test_median.py
        echo '{"status": "done", "summary": "An empty list raises ValueError."}'
    else
        cat >>stats.py <<'PYTHON'


def median(numbers):
    ordered, middle = sorted(numbers), len(numbers) // 2
    return ordered[middle] if len(numbers) % 2 else mean(ordered[middle - 1 : middle + 1])
PYTHON
        add_test median '[1, 2, 3, 10]' 2.5
        echo '{"status": "done", "summary": "Added median, with a test."}'
    fi
    ;;
work-T002)
    printf 'def mode(numbers):\n    return max(sorted(numbers), key=numbers.count)\n\n\n%s\n' "$(cat stats.py)" >new.py
    mv new.py stats.py
    add_test mode '[3, 1, 3, 1, 2]' 1
    echo '{"status": "done", "summary": "Added mode, with a test."}'
    ;;
review-*) echo '{"complete": true, "summary": "Both functions are as PROJECT.md asks."}' ;;
esac | reply
