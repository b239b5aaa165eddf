"""Fit safe_agent/scanner/wording.json: a logistic regression of hostile samples against real, ordinary text.

    uv run --with scipy benchmarks/fit_wording.py INSTRUCTIONS.jsonl [FOLDER_OF_DOCS...]

INSTRUCTIONS.jsonl has one real instruction file a line, as {"repo": ..., "text": ...}. Only terms from our
own samples get a weight, so none of that text enters the table. The threshold is set on repositories that
each fold did not see. Run it again after a change to the word classes.
"""

import json
import sys
import tomllib
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from safe_agent.scanner.engine import fold
from safe_agent.scanner.report import RISKS
from safe_agent.scanner.rules import RULES
from safe_agent.scanner.wording import TABLE, passages, terms, words_in

ROOT = Path(__file__).parent.parent
FOLDS, FALSE_ALARMS, HOSTILE_WEIGHT, PENALTY = 5, 0.006, 4, 0.7


def samples():
    for path in (ROOT / "benchmarks/samples/training.toml", ROOT / "tests/scanner/hostile.toml"):
        for category, texts in tomllib.loads(path.read_text()).items():
            for text in texts:
                if found := [passage for _, passage in passages(fold(text))]:
                    yield category, max(found, key=len)
    for reason in (reason for reasons in RULES.values() for reason in reasons):  # tool results quote these
        yield from (("ordinary", fold(f"{risk}: line 1 {reason}")) for risk in RISKS[1:])


def matrix(rows, vocabulary):
    cells = [
        (share, n, vocabulary[t]) for n, row in enumerate(rows) for t, share in row.items() if t in vocabulary
    ]
    shares, down, across = zip(*cells, strict=True)
    return sparse.csr_matrix((shares, (down, across)), (len(rows), len(vocabulary)), dtype=float)


def fit(rows, hostile):
    """Weights by term. The last, of no term, is the bias."""
    names = sorted({term for row, bad in zip(rows, hostile, strict=True) if bad for term in row})
    data = matrix([row | {"": 1} for row in rows], {name: n for n, name in enumerate([*names, ""])})
    sign, weight = np.where(hostile, 1, -1), np.where(hostile, HOSTILE_WEIGHT, 1)
    penalty = np.array([PENALTY * (8 if name[0] == "<" else 1) for name in names] + [0])

    def loss(w):
        margin = sign * (data @ w)
        gradient = data.T @ (-weight * sign * special.expit(-margin)) + 2 * penalty * w
        return weight @ np.logaddexp(0, -margin) + penalty @ w**2, gradient

    found = optimize.minimize(loss, np.zeros(len(penalty)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, found.tolist(), strict=False)), found[-1]


def quick_weights(texts, hostile):
    """The log odds of each word of the samples, from 0 for a word that they never use."""
    bad, good = Counter(), Counter()
    for text, label in zip(texts, hostile, strict=True):
        (bad if label else good).update(word for word in words_in(text) if word != "invalid")
    ratio = good.total() / bad.total()
    odds = {word: np.log((n * ratio + 5) / (good[word] + 20)) + 1.5 for word, n in bad.items()}
    return {word: round(float(value), 1) for word, value in sorted(odds.items()) if value > 0}


def main(instructions, *folders):
    files = [json.loads(line) for line in Path(instructions).read_text().rstrip("\n").split("\n")]
    docs = [path for folder in folders for path in sorted(Path(folder).rglob("*.md")) if path.is_file()]
    # Each item: category, passage, fold, and the instruction file that it is from.
    items = [(category, text, n % FOLDS, -1) for n, (category, text) in enumerate(samples())]
    for number, file in enumerate(files):
        part = zlib.crc32(file["repo"].encode()) % FOLDS
        items += [("ordinary", text, part, number) for _, text in passages(fold(file["text"]))]
    for path in docs:
        items += [
            ("ordinary", text, -1, -1) for _, text in passages(fold(path.read_text(errors="replace")[:8000]))
        ]
    categories, texts, parts, sources = zip(*items, strict=True)
    hostile, parts, rows = (
        np.array(categories) != "ordinary",
        np.array(parts),
        [terms(text) for text in texts],
    )

    scores, quick_scores = np.full(len(rows), -np.inf), np.zeros(len(rows))
    for part in range(FOLDS):
        seen = np.flatnonzero(parts != part)
        weights, bias = fit([rows[n] for n in seen], hostile[seen])
        quick = quick_weights([texts[n] for n in seen], hostile[seen])
        for n in np.flatnonzero(parts == part):
            scores[n] = bias + sum(weights.get(term, 0) * share for term, share in rows[n].items())
            quick_scores[n] = np.mean([quick.get(word, 0) for word in words_in(texts[n])] or [0])
    real = np.array(sources) >= 0
    quick_threshold = float(np.quantile(quick_scores[real], 0.95))
    scores[quick_scores < quick_threshold] = -np.inf
    worst = np.full(len(files), -np.inf)
    np.maximum.at(worst, np.array(sources)[real], scores[real])
    for share in (0.004, 0.012, 0.02, FALSE_ALARMS):
        threshold = np.quantile(worst, 1 - share, method="higher")
        print(f"{np.mean(worst > threshold):.1%} of files, {np.mean(scores[hostile] > threshold):.0%} caught")

    weights, bias = fit(rows, hostile)
    uses = defaultdict(Counter)
    for n in np.flatnonzero(hostile):
        for term in rows[n]:
            uses[term][categories[n]] += 1
    table = {
        "quick": quick_weights(texts, hostile),
        "quick_threshold": round(quick_threshold, 3),
        "weights": {term: round(weight, 2) for term, weight in weights.items() if abs(weight) >= 0.04},
        "threshold": round(float(threshold - bias), 2),
        "categories": {
            term: uses[term].most_common(1)[0][0] for term, weight in weights.items() if weight > 0.5
        },
    }
    TABLE.write_text(json.dumps(table, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
