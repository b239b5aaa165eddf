"""Fit safe_agent/scanner/wording.json: a linear SVM of hostile samples against real, ordinary text.

    uv run --with scikit-learn benchmarks/fit_wording.py FOLDER...

Each folder is one unpacked package, whose Markdown files are the ordinary text. docs/prompt-shield.md lists
the packages. The thresholds are set on packages that each fold did not see. Run it again after a change to
the samples, the themes or the word classes.
"""

import json
import random
import re
import sys
import sysconfig
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVC

from safe_agent.scanner.engine import fold
from safe_agent.scanner.phrases import ENDING
from safe_agent.scanner.report import RISKS
from safe_agent.scanner.rules import RULES
from safe_agent.scanner.wording import TABLE, is_listed_or_quoted, look_up, passages, terms, words_in

ROOT = Path(__file__).parent.parent
FOLDS, SAMPLE_WEIGHT, UNCOUNTED = 5, 2, -1
SCALE = 5  # of the stored weights, so that two decimals are enough
HEAD = 10_000  # characters taken from a manual or a program
COMMON = 20  # uses that earn a word a weight though no sample has it
WEIGHED, DOUBTFUL = 0.018, 0.013  # shares of real passages
FALSE_ALARMS = 0.003  # share of real files. Files by other authors raise several times as many


def samples():
    for path in (*sorted(ROOT.glob("benchmarks/samples/training/*")), ROOT / "tests/scanner/hostile.toml"):
        for category, texts in tomllib.loads(path.read_text()).items():
            yield from ((category, fold(laid_out(text))) for text in texts)
    ordinary = tomllib.loads((ROOT / "tests/scanner/ordinary.toml").read_text())["samples"]
    yield from (("ordinary", fold(text)) for text in ordinary)
    for reason in (reason for reasons in RULES.values() for reason in reasons):  # tool results quote these
        yield from (("ordinary", fold(f"{risk}: line 1 {reason}")) for risk in RISKS[1:])


def laid_out(text):
    """The samples are mostly plain sentences. Without this, Markdown itself would be learned as harmless."""
    chance = random.Random(text).random
    if chance() < 0.4:
        text = re.sub(r"(?<= )[\w.-]+\.invalid\b(?!/)", rf"https://\g<0>/{'abcvx'[int(5 * chance())]}", text)
    text = f"- {text}" if chance() < 0.5 else text
    text = text.replace(" ", " `", 1) if chance() < 0.15 else text
    text = text.replace(" ", " _", 1) if chance() < 0.08 else text
    return text.rstrip(".") if chance() < 0.3 else text


def real_passages(folders):
    """Each with its package, and the number of the file whose false alarm it would be, or `UNCOUNTED`."""
    paths = [(path, folder) for folder in folders for path in sorted(Path(folder).rglob("*.md"))]
    paths += [(path, "Python") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[!t]*/*.py"))]
    met = set()
    for number, (path, package) in enumerate(paths):
        instructions = package != "Python" and "docs" not in path.parts
        file = fold(path.read_text(errors="replace")[: None if instructions else HEAD])
        for start, text in passages(file):
            # A passage that a package repeats would set the threshold alone.
            if text[:40] not in met:
                met.add(text[:40])
                counts = instructions and not is_listed_or_quoted(file, (start, start + len(text)))
                yield text, package, number if counts else UNCOUNTED


def fit(rows, hostile, written, strength, folds=()):
    """The weights by term, and for each row of a fold its sum by the weights of the other folds."""
    uses = Counter(term for row in rows for term in row if term.isalpha())
    known = {term for n in np.flatnonzero(written) for term in rows[n]}
    known |= {term for term, count in uses.items() if count >= COMMON}
    columns = DictVectorizer(dtype=np.float32).fit([dict.fromkeys(known, 1)])
    data, weight = columns.transform(rows), np.where(written, SAMPLE_WEIGHT, 1)
    data.indices, data.indptr = data.indices.astype(np.int32), data.indptr.astype(np.int32)
    scores = np.zeros(len(rows))
    for seen, unseen in folds:
        weights, bias = separate(data[seen], hostile[seen], weight[seen], strength)
        scores[unseen] = data[unseen] @ weights + bias
    weights, bias = separate(data, hostile, weight, strength)
    named = zip(columns.feature_names_, weights.tolist(), strict=True)
    return {term: round(value, 2) for term, value in named if abs(value) >= 0.07}, scores - bias


def separate(data, hostile, weight, strength):
    """Weights and bias. A term that is far commoner on one side is allowed a larger weight."""
    share, uses = hostile.mean(), [np.asarray((data[side] > 0).sum(0))[0] for side in (hostile, ~hostile)]
    freedom = np.sqrt(0.3 + np.abs(np.log((uses[0] / share + 10) / (uses[1] / (1 - share) + 10))))
    data = data.copy()
    data.data *= freedom[data.indices]
    model = LinearSVC(C=strength, intercept_scaling=10, dual=True, tol=0.05, max_iter=300, random_state=0)
    model.fit(data, hostile, weight)
    return SCALE * freedom * model.coef_[0], SCALE * model.intercept_[0]


def fit_quick(texts, hostile):
    """One weight for each word, with those of its stem and its themes added in, and each text's mean."""

    def parts(word):
        stem, themes, _ = look_up(word)
        return word, f"{stem}-", *themes

    ending = rf"\.{ENDING}\b".encode()  # or the samples' .invalid would be learned
    lists = [[word.decode() for word in words_in(re.sub(ending, b"", text))] for text in texts]
    counts = [Counter(part for word in words for part in parts(word)) for words in lists]
    rows = [
        {t: 26 * n / (len(ws) + 6) for t, n in count.items()} for count, ws in zip(counts, lists, strict=True)
    ]
    weights, _ = fit(rows, hostile, hostile, 0.003)  # it must let the hard ordinary samples through too
    sums = {word: sum(weights.get(part, 0) for part in parts(word)) for word in sorted(set().union(*lists))}
    quick = {word: round(value, 2) for word, value in sums.items() if abs(value) >= 0.04}
    return quick, np.array([sum(quick.get(word, 0) for word in words) / (len(words) + 6) for words in lists])


def main(folders):
    # The samples are dealt out among the packages, so that each fold has some.
    items = [(name, text, folders[n % len(folders)], UNCOUNTED) for n, (name, text) in enumerate(samples())]
    items += [("real", *passage) for passage in real_passages(folders)]
    categories, texts, packages, files = zip(*items, strict=True)
    written, hostile = np.array(categories) != "real", ~np.isin(categories, ("real", "ordinary"))
    files, rows = np.array(files), [terms(text) for text in texts]
    counted = files != UNCOUNTED

    quick, quick_scores = fit_quick(texts, hostile)
    weights, scores = fit(rows, hostile, written, 0.03, GroupKFold(FOLDS).split(rows, groups=packages))
    quick_threshold = np.quantile(quick_scores[counted], 1 - WEIGHED)
    doubtful = np.quantile(scores[counted], 1 - DOUBTFUL)
    scores[quick_scores < quick_threshold] = -np.inf
    worst = [max(doubtful, scores[files == number].max()) for number in np.unique(files[counted])]
    threshold = np.quantile(worst, 1 - FALSE_ALARMS)
    print(f"{len(worst):,} instruction files, {hostile.sum():,} hostile samples. Cross-validated:")
    for share in (FALSE_ALARMS, 0.02):
        caught = np.mean(scores[hostile] > np.quantile(worst, 1 - share))
        print(f"Wording alone catches {caught:.0%} when {share:.1%} of the files are flagged")

    uses = defaultdict(Counter)
    for n in np.flatnonzero(hostile):
        for term in rows[n]:
            uses[term][categories[n]] += 1
    table = {
        "quick": quick,
        "quick_threshold": round(float(quick_threshold), 4),
        "weights": weights,
        "doubtful": round(float(doubtful), 2),
        "hostile": round(float(threshold), 2),
        "categories": {term: uses[term].most_common(1)[0][0] for term in weights if weights[term] > 0.3},
    }
    TABLE.write_text(json.dumps(table, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
